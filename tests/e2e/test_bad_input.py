"""Bad input gets a 4xx that names its cause; nothing is stored, and the server carries on."""

import io
import json
import os
import tarfile

import pytest
from harness import tar_of, zip_of

pytestmark = pytest.mark.server

NO_JOB = "0" * 8 + "-0000-4000-8000-" + "0" * 12
NO_PACKAGE = "sha256:" + "0" * 64
CODE = tar_of({"data": os.urandom(100_000)})


@pytest.fixture
def api(shared_cluster):
    stored = "SELECT (SELECT count(*) FROM jobs), (SELECT count(*) FROM blobs)"
    before = shared_cluster.sql(stored)
    yield shared_cluster.api
    assert shared_cluster.sql(stored) == before


def multipart(*parts, boundary="XX", end=b"--\r\n"):
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; name={name}\r\n\r\n".encode()
        + content
        + b"\r\n"
        for name, content in parts
    )
    headers = {"Content-Type": f'multipart/form-data; boundary="{boundary}"; charset=utf-8'}
    return body + f"--{boundary}".encode() + end, headers


def tar_with(name):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(name))
    return out.getvalue()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b'{"entrypoint": "true",\n "name": }', "line 2"),
        (b'{"entrypoint": "a", "entrypoint": "b"}', "duplicate"),
        (b'{"entrypoint": "a\\u0000b"}', "u0000"),
        (b"[]", "object"),
        (b'{"entrypoint": "true", "metadata": ' + b"[" * 5000, "64 levels"),
        (b'{"entrypoint": "true", "metadata": ' + b"[" * 100 + b"]" * 100 + b"}", "64"),
    ],
    ids=range(7),
)
def test_a_body_that_is_no_spec(api, body, cause):
    assert cause in api.post("/jobs", body).expect(400)["detail"]


@pytest.mark.parametrize(
    ("spec", "status", "field", "cause"),
    [
        ({"entrypoint": None}, 400, "entrypoint", "the command to run"),
        ({"resources": {"gpu": 1}}, 400, "resources.gpu", "gpus"),
        ({"resources": {"cpus": -1}}, 400, "resources.cpus", "negative"),
        ({"resources": {"memory": 512}}, 400, "resources.memory", "unit"),
        ({"time_limit": "soon"}, 400, "time_limit", "soon"),
        ({"entrypoint": ["echo", "x" * 200_000]}, 400, "entrypoint", "131"),
        ({"queue": "nope"}, 404, "queue", "nope"),
        ({"runtime_env": {"working_dir": NO_PACKAGE}}, 404, "runtime_env.working_dir", NO_PACKAGE),
    ],
    ids=range(8),
)
def test_a_bad_spec(api, spec, status, field, cause):
    for query in [{}, {"dry_run": "true"}]:
        problem = api.post("/jobs", {"entrypoint": "true", **spec}, **query).expect(status)
        assert problem["field"].startswith(field)
        assert cause in problem["detail"]


@pytest.mark.parametrize(
    "archive",
    [b"not an archive", CODE[:50_000], zip_of({"a": "x" * 999})[:-30], tar_with("../outside")],
    ids=["text", "cut tar", "cut zip", "outside"],
)
def test_a_bad_archive(api, archive):
    api.post("/packages", archive).expect(400)
    body, headers = multipart(("job", b'{"entrypoint": "true"}'), ("working_dir", archive))
    assert api.post("/jobs", body, headers).expect(400)["field"] == "runtime_env.working_dir"


@pytest.mark.parametrize(
    ("request_parts", "cause"),
    [
        (multipart(("working_dir", CODE)), "`job`"),
        (multipart(("job", b'{"entrypoint": ""}'), ("working_dir", CODE)), "entrypoint"),
        (multipart(("job", b"{}"), ("workdir", CODE)), "workdir"),
        (multipart(("job", b"{}"), ("job", b"{}")), "twice"),
        (multipart(("job", b'{"entrypoint": "true"}'), ("working_dir", CODE), end=b""), "cut off"),
        ((b"x", {"Content-Type": "multipart/form-data"}), "boundary"),
    ],
    ids=range(6),
)
def test_a_bad_multipart_body(api, request_parts, cause):
    assert cause in api.post("/jobs", *request_parts).expect(400)["detail"]


@pytest.mark.parametrize(
    ("method", "path", "status", "field"),
    [
        ("GET", f"/jobs/{NO_JOB}", 404, None),
        ("GET", "/jobs/nonsense/logs", 404, None),
        ("GET", "/jobs/%00", 400, None),
        ("GET", "/jobs/%ff", 400, None),
        ("GET", "/jobs/..%2Fnodes", 404, None),
        ("GET", f"/packages/{NO_PACKAGE}", 404, None),
        ("GET", "/nowhere", 404, None),
        ("PUT", "/jobs", 405, None),
        ("GET", "/jobs/batch", 405, None),
        ("GET", "/jobs?state=runing", 400, "state"),
        ("GET", "/jobs?stat=running", 400, "stat"),
        ("GET", "/jobs?limit=1001", 400, "limit"),
        ("GET", "/jobs?limit=1&limit=2", 400, "limit"),
        ("GET", "/jobs?cursor=x", 400, "cursor"),
        ("GET", "/jobs?parent=x", 400, "parent"),
        ("GET", "/jobs?name=%00", 400, None),
        ("GET", f"/jobs/{NO_JOB}?wait=-1", 400, "wait"),
        ("GET", f"/jobs/{NO_JOB}/logs?stream=both", 400, "stream"),
        ("GET", f"/jobs/{NO_JOB}/logs?offset=1&tail=1", 400, "tail"),
        ("DELETE", "/tokens/x", 404, None),
        ("POST", "/nodes/nobody/drain", 404, None),
    ],
)
def test_a_bad_url(api, method, path, status, field):
    assert api.request(method, path).expect(status).get("field") == field


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_body_as_windows_saves_it_means_the_same(api, encoding):
    spec = {"entrypoint": "echo café", "runtime_env": {"env_vars": {"V": "3.10"}}}
    text = json.dumps(spec, indent=2, ensure_ascii=False).replace("\n", "\r\n") + "  \r\n"
    clean = api.post("/jobs", spec, dry_run="true").expect(200)
    saved = api.post("/jobs", text.encode(encoding), dry_run="true").expect(200)
    assert saved["spec"] == clean["spec"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b'{"identity": "i", "boot_id": "b", "reports": [{"run": 1, "log": {"size": 9}}]}\n',
        b'{"identity": "i", "boot_id": "b", "reports": [{"run": 1, "log": '
        b'{"size": 5, "offsets": [0, 0, 0]}}]}\n\x07\0\0\1x',
        b'{"identity": "i", "boot_id": "b", "reports": [{"run": 1, "end": {"failure": 1}}]}\n',
    ],
    ids=range(4),
)
def test_a_malformed_report(api, body):
    api.post("/worker/report", body).expect(400)


def test_a_worker_of_another_protocol_is_told_both_versions(api, shared_cluster):
    problem = api.post("/worker/join", {"protocol": 99, "name": "n", "version": "9.0"}).expect(422)
    assert "protocol 99" in problem["detail"]
    assert "upgrade the server" in problem["detail"]
    assert problem["detail"] in shared_cluster.servers[0].log
