"""The CLI through Ctrl-C, restarts, cut connections and proxies."""

import os
import signal
import socket

from cli_tools import Background, Proxy, ok, refused, until_exists, write_tree


def test_ctrl_c_cancels_a_run_and_nothing_else_does(cluster, api):
    line = "trap 'echo saved; exit' TERM; echo began; sleep 60 & wait"
    run = Background(cluster, "run", "--", line).until("began\n")
    run.interrupt()
    assert (run.wait(), run.out) == (125, "began\nsaved\n")
    assert api.jobs()[0]["state"] == "cancelled"

    run = Background(cluster, "run", "-n", "kept", "--", line).until("began\n")
    follower = Background(cluster, "logs", "-f", "kept").until("began\n")
    follower.interrupt()
    run.popen.send_signal(signal.SIGHUP)
    assert (follower.wait(), run.wait()) == (-signal.SIGINT, -signal.SIGHUP)
    api.until_state(api.jobs(name="kept")[0], "running")


def test_a_second_ctrl_c_leaves_at_once(cluster, api):
    line = "trap '' TERM; echo began; sleep 60"
    run = Background(cluster, "run", "--stop-grace", "1m", "--", line).until("began\n")
    run.interrupt()
    api.until_state(api.jobs()[0], "stopping")
    run.interrupt()
    assert run.wait() == -signal.SIGINT


def test_followers_ride_out_a_restart(cluster, api):
    gate = cluster.dir / "gate"
    line = f"echo before; {until_exists(gate)}; echo after; exit 7"
    run = Background(cluster, "run", "-n", "j", "--", line).until("before\n")
    follower = Background(cluster, "logs", "-f", "j").until("before\n")
    cluster.servers[0].kill()
    run.until("Trying again")
    follower.until("Trying again")
    # One that has never reached the server gives up sooner than a busy machine may start it.
    waiter = Background(cluster, "wait", "j").until("Trying again")
    waiter.popen.send_signal(signal.SIGSTOP)
    gate.touch()
    cluster.servers[0].start()
    waiter.popen.send_signal(signal.SIGCONT)
    assert (run.wait(), follower.wait(), waiter.wait()) == (7, 0, 7)
    assert run.out == follower.out == "before\nafter\n"


def test_ctrl_c_and_a_timeout_are_heard_during_an_outage(cluster, api):
    run = Background(cluster, "run", "--", "echo began; sleep 60").until("began\n")
    cluster.servers[0].kill()
    run.until("Trying again").interrupt()
    run.until("Cancelling")
    assert "Cannot reach" in refused(cluster.cli("wait", "--timeout", "0", "some-name"), 124)
    cluster.servers[0].start()
    assert run.wait() == 125
    assert api.jobs()[0]["state"] == "cancelled"


def test_run_fails_over_to_another_server(cluster):
    first = cluster.start_server()
    cluster.start_server()
    cluster.start_worker()
    gate = cluster.dir / "gate"
    run = Background(cluster, "run", "--", f"echo before; {until_exists(gate)}; echo after")
    run.until("before\n")
    first.stop()
    gate.touch()
    assert (run.wait(), run.out) == (0, "before\nafter\n")
    assert "succeeded" in ok(cluster.cli("list"))


def test_run_follows_a_job_from_a_lost_node_to_the_next(cluster):
    cluster.start_server(node_timeout="1s")
    lost = cluster.start_worker()
    line = "echo on $JOBSUBMIT_NODE; [ $JOBSUBMIT_ATTEMPT = 2 ] || sleep 60"
    run = Background(cluster, "run", "--", line).until("on node1\n")
    lost.kill()
    cluster.start_worker()
    assert (run.wait(), run.out) == (0, "on node1\non node2\n")
    assert "Attempt 2 started on node2" in run.err


def test_following_jumps_a_gap_and_says_so(cluster):
    api = cluster.start_server(max_log="64KiB").api
    cluster.start_worker()
    job = api.run("seq 500000")
    done = cluster.cli("logs", "-f", job["id"])
    assert ok(done).startswith("1\n2\n")
    assert done.stdout.endswith("499999\n500000\n")
    assert "of output is missing" in done.stderr


def test_a_cut_log_resumes_at_its_offset(shared_cluster):
    with Proxy(shared_cluster.api.url) as proxy:
        proxy.bytes_per_connection = 1001
        output = ok(shared_cluster.cli("run", "--url", proxy.url, "--", "seq", 2000))
        assert sum("stream=stdout" in line for line in proxy.requests) > 8
    assert output == "".join(f"{n}\n" for n in range(1, 2001))


def test_a_dropped_answer_makes_no_second_job(shared_cluster):
    with Proxy(shared_cluster.api.url) as proxy:
        proxy.answers_to_drop = 2
        id = ok(shared_cluster.cli("submit", "--url", proxy.url, "-n", "once", "--", "true"))
        assert proxy.requests == ["POST /jobs"] * 3
    assert [job["id"] for job in shared_cluster.api.jobs(name="once")] == [id.strip()]
    again = ["submit", "--idempotency-key", "nightly", "--", "true"]
    assert ok(shared_cluster.cli(*again)) == ok(shared_cluster.cli(*again))


def test_a_proxy_that_refuses_a_large_body_is_named(shared_cluster, tmp_path):
    write_tree(tmp_path, {"big": os.urandom(200_000)})
    with Proxy(shared_cluster.api.url) as proxy:
        proxy.max_body = 100_000
        done = shared_cluster.cli("submit", "--url", proxy.url, "-w", tmp_path, "--", "true")
    assert "too large for a proxy" in refused(done, 1)
    assert "<" not in done.stderr


def test_proxy_variables(shared_cluster):
    url = shared_cluster.api.url
    # libcurl resolves this name to loopback itself.
    named = url.replace("127.0.0.1", "jobs.localhost")
    with Proxy(url) as proxy:
        env = {"http_proxy": proxy.url, "no_proxy": None, "NO_PROXY": None}
        ok(shared_cluster.cli("cluster", "--url", url, env=env))
        ok(shared_cluster.cli("cluster", "--url", named, env={**env, "no_proxy": "jobs.localhost"}))
        assert proxy.requests == []
        ok(shared_cluster.cli("cluster", "--url", named, env=env))
        assert proxy.requests == ["GET /cluster"]


def test_no_server_is_an_error_with_a_next_step(cluster):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = cluster.cli("list", "--url", f"127.0.0.1:{closed.getsockname()[1]}")
    assert "Check that the server is running" in refused(done, 1)
    done = cluster.cli("run", "--", "true", env={"JOBSUBMIT_DIR": cluster.dir})
    assert "`jobsubmit up --detach`" in refused(done, 125)
