"""examples/web-service and examples/nginx, as they stand."""

import contextlib
import json
import os
import subprocess
import tomllib
import urllib.error
import urllib.request
import uuid

import pytest
from being_told import Receiver, Subscriber, accepts, free_port
from harness import ROOT, Process, tar_of, wait_for
from harness.downloads import python_environment
from harness.nginx import PrefixedApi, nginx
from on_node import until_exists
from standardwebhooks import Webhook

SERVICE = ROOT / "examples" / "web-service"
SECRET = "whsec_c2lnbmVkIGJ5IHRoZSB0ZXN0cw=="
NO_PROXY = urllib.request.ProxyHandler({})


@contextlib.contextmanager
def serving(cluster, name, argv, port, **env):
    process = Process(argv, cluster.dir / f"{name}.log", cluster.environment(**env))
    process.spawn()
    try:
        wait_for(lambda: process.check_alive() and accepts(port), f"{name} to listen")
        yield
    finally:
        process.popen.terminate()
        process.wait()


def test_the_flow_in_curl(cluster):
    cluster.start_server(webhook_allow="127.0.0.1")
    cluster.start_worker()

    def flow(below, **env):
        env = cluster.cli_environment(no_proxy="127.0.0.1", **env)
        return subprocess.run([SERVICE / "curl.sh", below], env=env, capture_output=True, text=True)

    with Receiver() as receiver:
        done = flow("1000", WEBHOOK_URL=receiver.url, WEBHOOK_SECRET=SECRET)
        assert done.returncode == 0, done.stderr
        assert done.stdout.endswith("168 primes\nthe largest is 997\n")
        (told,) = receiver.until(1)
    assert Webhook(SECRET).verify(told.body, told.headers)["job"]["result"] == {"count": 168}

    failed, refused = flow("many"), flow("1000", JOBSUBMIT_TOKEN="wrong")
    assert failed.returncode == 1 and "failed: " in failed.stdout
    assert refused.returncode == 1 and "unauthorized" in refused.stderr


@pytest.mark.large
def test_the_fastapi_service(cluster):
    # The environment is kept between runs, so the client itself comes from PYTHONPATH.
    client = tomllib.loads((ROOT / "python/pyproject.toml").read_text())["project"]
    requirements = (SERVICE / "requirements.txt").read_text().split()
    venv = python_environment("web-service", *requirements, *client["dependencies"])
    server, port = cluster.start_server(webhook_allow="127.0.0.1"), free_port()
    url, opener = f"http://127.0.0.1:{port}", urllib.request.build_opener(NO_PROXY)
    env = {
        "JOBSUBMIT_URL": server.url,
        "JOBSUBMIT_TOKEN": server.api.as_role(owner="shop").token,
        "WEBHOOK_URL": f"{url}/webhook",
        "WEBHOOK_SECRET": SECRET,
        "PYTHONDONTWRITEBYTECODE": 1,
        "PYTHONPATH": ROOT / "python",
        "no_proxy": "127.0.0.1",
    }

    def ask(path, body=None, **headers):
        return opener.open(urllib.request.Request(url + path, body, headers), timeout=60)

    def place_order():
        return json.load(ask("/orders?customer=acme&below=1000", b"", **{"Idempotency-Key": "1"}))

    uvicorn = [venv / "bin/uvicorn", "app:app", "--app-dir", SERVICE, "--port", port]
    with serving(cluster, "uvicorn", uvicorn, port, **env):
        order = f"/orders/{place_order()['id']}"
        assert order.endswith(place_order()["id"])
        with ask(f"{order}/progress") as stream:
            changes = (json.loads(line[6:]) for line in stream if line.startswith(b"data: "))
            assert "No node" in next(changes)["note"]
            cluster.start_worker()
            *_, last = changes
        assert (last["progress"], last["result"]) == ({"percent": 100}, {"count": 168})
        wait_for(lambda: json.load(ask(order)) == last, "the webhook")
        with pytest.raises(urllib.error.HTTPError, match="401"):
            ask("/webhook", b"{}")
        with pytest.raises(urllib.error.HTTPError, match="404"):
            ask(f"/orders/{uuid.uuid4()}/progress")


@pytest.fixture
def proxy(cluster):
    """The URL of an nginx, under whose /batch/ the cluster's server is."""
    cluster.start_server()
    with nginx(cluster) as url:
        yield url


@pytest.mark.large
def test_replies_and_streams_pass_through_nginx_as_they_come(cluster, proxy):
    cluster.start_worker()
    api, gate = PrefixedApi(proxy, cluster.token), cluster.dir / "gate"
    with Subscriber(api) as events:
        spec = {"entrypoint": f"echo first; {until_exists(gate)}; echo last"}
        made = api.post("/jobs", spec, {"X-Request-Id": "order-17"})
        path = f"/jobs/{made.expect(201)['id']}"
        assert made.headers["Location"] == f"/batch{path}"
        assert made.headers["X-Request-Id"] == "order-17"
        assert events.next()["type"] == "job.queued"

    with contextlib.closing(api.send("GET", f"{path}/logs", follow="true")) as following:
        log = following.getresponse()
        assert log.readline() == b"first\n"
        upgrade = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "A" * 22 + "==",
        }
        with contextlib.closing(api.send("GET", f"/api{path}/logs/tail", None, upgrade)) as tail:
            assert tail.getresponse().status == 101
        gate.touch()
        assert log.read() == b"last\n"
    assert api.get(path, wait="1m").json["done"]
    assert api.upload(tar_of({"large": "x" * 3_000_000}))


@pytest.mark.large
def test_a_worker_and_the_cli_work_through_nginx(cluster, proxy):
    worker = cluster.start_worker(server=f"{proxy}/batch")
    home, odd = cluster.dir / "home", "a b%2F?#é+.bin"
    (home / "code").mkdir()
    (home / "code" / odd).write_bytes(content := os.urandom(3_000_000))

    def cli(*arguments):
        done = cluster.cli(*arguments, env={"JOBSUBMIT_URL": f"{proxy}/batch/"})
        assert done.returncode == 0, done.stderr
        return done.stdout

    command = "jobsubmit run -- 'echo $JOBSUBMIT_URL'"
    log = cli("run", "--name", "far", "-w", "code", "--output", "*.bin", "--", command)
    assert f"{proxy}/batch\n" in log
    cli("download", "far")
    (fetched,) = (path for path in home.rglob("*.bin") if path.parent.name != "code")
    assert (fetched.name, fetched.read_bytes()) == (odd, content)
    worker.stop()
