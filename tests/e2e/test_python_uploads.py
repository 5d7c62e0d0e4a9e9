"""The Python client's uploads: what is read and sent again, files that change, and limits."""

import contextlib
import os
import random
import subprocess
import sys
import threading
import time
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cli_tools import Proxy, write_tree
from harness import ROOT, Cluster, tar_of, wait_for
from harness.trees import manifest_of
from random_folders import git

import jobsubmit
from jobsubmit import packing
from jobsubmit.packing import copies, entries, index, listing, tree
from jobsubmit.packing.selection import Options

MIB = 1 << 20


def noise(seed, size):
    return random.Random(seed).randbytes(size)


@pytest.fixture
def proxy(shared_cluster):
    with Proxy(shared_cluster.api.url) as proxy:
        yield proxy


@pytest.fixture
def client(shared_cluster, proxy, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    with jobsubmit.Client(proxy.url, token=shared_cluster.token) as client:
        yield client


@pytest.fixture
def reads(monkeypatch):
    """The paths that packing has read from."""
    paths, read = [], tree.Extent.read
    monkeypatch.setattr(tree.Extent, "read", lambda it: paths.append(it.entry.path) or read(it))
    return paths


def settle(folder):
    """Until the file system's clock has moved on, a file's stamp proves nothing."""
    newest = max(path.stat().st_ctime for path in folder.rglob("*"))
    wait_for(lambda: time.time() > newest + (0.05 if newest % 1 else 2.05))


def output(cluster, command, tree_id):
    return cluster.api.output(command, runtime_env={"working_dir": tree_id, "subdir": "."})


def test_only_what_changed_is_read_and_sent(shared_cluster, client, proxy, reads, tmp_path):
    write_tree(tmp_path, {"weights": noise(1, 5 * MIB), "a.txt": "one"})
    settle(tmp_path)
    first = packing.upload_folder(tmp_path, client._transport, "code")
    del reads[:], proxy.requests[:]
    assert packing.upload_folder(tmp_path, client._transport, "code") == first
    assert not reads and not any("segments" in line for line in proxy.requests)

    before = (tmp_path / "a.txt").stat()
    (tmp_path / "a.txt").write_text("two")
    os.utime(tmp_path / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    second = packing.upload_folder(tmp_path, client._transport, "code")
    assert set(reads) == {b"a.txt"}
    assert output(shared_cluster, "cat a.txt", second) == "two"


def indexes():
    return list(Path(os.environ["XDG_CACHE_HOME"]).glob("jobsubmit/indexes/*"))


def test_the_index_is_only_a_cache(client, monkeypatch, tmp_path):
    write_tree(tmp_path, {"data/weights": noise(6, MIB)})
    settle(tmp_path)

    def upload(_=None):
        return packing.upload_folder(tmp_path / "data", client._transport, "dataset")

    with ThreadPoolExecutor(4) as pool:
        (first,) = set(pool.map(upload, range(4)))
    (file,) = indexes()
    whole = file.read_bytes()
    for damaged in (whole[:70], b"\xff\0" * 70, whole[:65] + b"0" * 64 + b"\n"):
        file.write_bytes(damaged)
        assert (upload(), file.read_bytes()) == (first, whole)
    monkeypatch.chdir(tmp_path)
    for useless in (str(file), "relative"):
        monkeypatch.setenv("XDG_CACHE_HOME", useless)
        assert upload() == first
    assert os.listdir(tmp_path) == ["data"]


def test_indexes_do_not_pile_up(client, monkeypatch, tmp_path):
    monkeypatch.setattr(index, "_MOST_INDEXES", 2)
    write_tree(tmp_path, dict.fromkeys("abc", bytes(MIB)))
    settle(tmp_path)
    for name in "abc":
        packing.upload_files({"call": tmp_path / name}, client._transport, "code")
    assert len(indexes()) == 2


def test_an_edit_within_the_clocks_tick_is_sent(client, monkeypatch, tmp_path):
    """On this file system the clock stands still."""
    now = time.time_ns()
    monkeypatch.setattr(index, "time", type("Clock", (), {"time_ns": lambda: now}))
    monkeypatch.setattr(entries.Stamp, "of", lambda it: entries.Stamp(it.st_size, 1, 1, now, now))
    sent = set()
    for byte in (b"a", b"b"):
        write_tree(tmp_path, {"weights": byte * MIB})
        sent.add(packing.upload_folder(tmp_path, client._transport, "code"))
    assert len(sent) == 2


def test_an_upload_goes_on_after_the_main_thread_has_ended(shared_cluster, tmp_path):
    write_tree(tmp_path, {"weights": bytes(5 * MIB)})
    script = """
import jobsubmit, threading
client = jobsubmit.Client()
def submit():
    threading.main_thread().join()
    print(client.submit("true", working_dir=".").wait().state)
threading.Thread(target=submit).start()
"""
    env = shared_cluster.cli_environment(PYTHONPATH=ROOT / "python")
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.stdout == "succeeded\n", done.stderr


def test_a_home_goes_only_without_its_credentials(shared_cluster, client, monkeypatch, tmp_path):
    write_tree(tmp_path, {"me/.ssh/id": "", "me/.netrc": "", "me/work/a.py": ""})
    monkeypatch.setenv("HOME", str(tmp_path / "me"))

    def upload(folder, use="code", **options):
        return packing.upload_folder(folder, client._transport, use, **options)

    for folder, use in (("~", "code"), (tmp_path, "code"), ("~", "dataset")):
        with pytest.raises(jobsubmit.InvalidArgument, match=r"your home's (me/)?\.ssh"):
            upload(folder, use)
    upload("~/work")
    sent = upload("~", exclude=[".*"], include=[".netrc"])
    assert output(shared_cluster, "LC_ALL=C ls -A", sent) == ".netrc\nwork\n"


def test_a_conda_file_travels_without_a_working_dir(shared_cluster, client, proxy, tmp_path):
    write_tree(tmp_path, {"envs/gpu.yml": "dependencies: [a]", "envs/other": ""})
    spec, uploads = (
        {"entrypoint": "true", "runtime_env": {"conda": "envs/gpu.yml"}},
        packing.Uploads(),
    )
    for _ in range(2):
        env = packing.prepare(spec, client._transport, tmp_path, uploads=uploads)["runtime_env"]
    assert proxy.requests.count("POST /trees?use=code") == 1
    assert env["conda"] == "gpu.yml"
    assert output(shared_cluster, "cat *", env["working_dir"]) == "dependencies: [a]"


def test_a_full_disk_is_not_blamed_on_the_file(tmp_path):
    write_tree(tmp_path, {"log": "a line"})
    (entry,) = listing.list_path(tmp_path, Options()).entries
    with pytest.raises(jobsubmit.Error, match="no room for a copy"):
        copies.copy_aside(entry, b"/dev/full")


def test_a_batch_lists_and_sends_a_shared_folder_once(client, proxy, tmp_path):
    write_tree(tmp_path, {"shared.txt": "by all"})
    uploads = packing.Uploads()
    for path in (".", str(tmp_path), "./"):
        spec = {"entrypoint": "true", "runtime_env": {"working_dir": path}}
        packing.prepare(spec, client._transport, tmp_path, uploads=uploads)
        assert spec["runtime_env"] == {"working_dir": path}
    assert proxy.requests.count("POST /trees?use=code") == 1


def test_files_and_bytes_go_as_the_folder_would(client, tmp_path):
    files = {"a/b/c": b"1", "a.b": b"", "a/z": noise(2, 300_000)}
    write_tree(tmp_path, files)
    sent = packing.upload_files(files | {"a/z": tmp_path / "a/z"}, client._transport, "code")
    assert sent == packing.upload_folder(tmp_path, client._transport, "code")
    for wrong in ({"../a": b""}, {"/a": b""}, {"a": b"", "a/b": b""}, {"a": tmp_path}):
        with pytest.raises(jobsubmit.InvalidArgument):
            packing.upload_files(wrong, client._transport, "code")


def before_each_manifest(client, action):
    """That is between the two readings of a file."""
    request = client._transport.request

    class Meddler:
        def request(self, method, path, **more):
            if path == "/trees":
                action()
            return request(method, path, **more)

    return Meddler()


def test_a_folder_that_never_keeps_still_goes_as_it_once_was(shared_cluster, client, tmp_path):
    write_tree(tmp_path, dict.fromkeys(["1", "2", "3", "gone"], "old"))
    names = iter("123")

    def change():
        (tmp_path / "gone").unlink(missing_ok=True)
        (tmp_path / next(names)).write_text("new")

    sent = packing.upload_folder(tmp_path, before_each_manifest(client, change), "code")
    assert output(shared_cluster, "cat *", sent) == "newnewold"

    names = iter("1")
    with pytest.raises(jobsubmit.Error, match="A dataset must keep still"):
        packing.upload_folder(tmp_path, before_each_manifest(client, change), "dataset")


def test_a_change_that_no_stamp_shows_is_found(shared_cluster, client, monkeypatch, tmp_path):
    write_tree(tmp_path, {"mapped": "before"})
    monkeypatch.setattr(tree, "_has_changed", lambda entry: False)
    meddler = before_each_manifest(client, lambda: (tmp_path / "mapped").write_text("behind"))
    assert (
        output(shared_cluster, "cat *", packing.upload_folder(tmp_path, meddler, "code"))
        == "behind"
    )


def test_a_growing_log_goes_as_far_as_it_has_come(shared_cluster, client, tmp_path):
    write_tree(tmp_path, {"log": "0123456789" * 100_000})
    done = threading.Event()

    def grow():
        with (tmp_path / "log").open("ab", buffering=0) as log:
            while not done.wait(0.0005):
                log.write(b"0123456789")

    writer = threading.Thread(target=grow)
    writer.start()
    try:
        sent = packing.upload_folder(tmp_path, client._transport, "code")
    finally:
        done.set()
        writer.join()
    size = int(output(shared_cluster, "wc -c < log", sent))
    assert size >= 1_000_000
    assert output(shared_cluster, "cat log", sent) == (tmp_path / "log").read_text()[:size]


def test_an_archive_goes_as_it_is_and_once(client, proxy, tmp_path):
    (tmp_path / "code.tgz").write_bytes(tar_of({"a.txt": "archived"}))
    for _ in range(2):
        job = client.submit("grep archived a.txt", working_dir=tmp_path / "code.tgz")
    job.wait()
    assert proxy.requests.count("POST /packages") == 1


def test_without_execute_bits_those_of_git_count(shared_cluster, client, monkeypatch, tmp_path):
    write_tree(tmp_path, {"run.sh": "echo ran", "plain": ""})
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "--chmod=+x", "run.sh")
    (tmp_path / "plain").chmod(0o755)
    monkeypatch.setattr(listing, "HAS_EXECUTE_BITS", False)
    sent = packing.upload_folder(tmp_path, client._transport, "code")
    assert output(shared_cluster, "./run.sh; test ! -x plain", sent) == "ran\n"


def test_what_the_client_cannot_do_is_refused_by_name(client, proxy, tmp_path):
    write_tree(tmp_path, {"environment.yml": "dependencies: [a]", "app/a.py": ""})
    spec = {"entrypoint": "true", "runtime_env": {"conda": "environment.yml", "working_dir": "app"}}
    with pytest.raises(jobsubmit.InvalidArgument, match="reads no YAML") as refusal:
        packing.prepare(spec, client._transport, tmp_path)
    assert refusal.value.field == "runtime_env.conda"
    for wrong in ("*.log", ["*.log"]):
        with pytest.raises(jobsubmit.InvalidArgument, match="^exclude: "):
            packing.prepare({"entrypoint": "true"}, client._transport, tmp_path, exclude=wrong)
    with pytest.warns(jobsubmit.JobWarning, match="starts in an empty folder"):
        packing.prepare({"entrypoint": "cat environment.yml"}, client._transport, tmp_path)
    assert not proxy.requests


def test_segments_travel_without_zstd(shared_cluster):
    api, files = shared_cluster.api, {"a": noise(3, 1000), "b": b"b" * 4 * MIB, "c": b"deflated"}
    route = f"/trees/{api.post('/trees', manifest_of(files)).expect(200)['id']}"

    def post(body):
        return api.post(route + "/segments", body, {"Content-Type": "application/zlib"})

    streams = b"".join(map(zlib.compress, files.values()))
    assert "Segment 3 of the body: It is no whole" in post(streams[:-1]).expect(400)["detail"]
    post(b"plain").expect(400)
    post(zlib.compress(b"b" * (4 * MIB + 1))).expect(413)
    post(zlib.compress(files["b"])[:-1]).expect(400)
    post(zlib.compress(b"") * 10_001).expect(413)
    post(zlib.compress(b"a stranger")).expect(422)
    post(streams).expect(204)
    api.post(route + "/finish").expect(200)
    plain = {"Accept": "application/octet-stream"}
    assert api.get(route + "/segments", plain, first=0, count=2).body == files["a"] + files["b"]
    assert api.get(route + "/segments", plain, first=2).body == files["c"]


def test_code_is_measured_as_the_clis_is(cluster, tmp_path):
    cluster.start_server(max_package="1MiB", max_unpacked="8MiB")
    with jobsubmit.Client(cluster.api.url, token=cluster.token) as client:
        # It repeats at a distance that zstd sees, and zlib does not.
        write_tree(tmp_path, {"data/weights": noise(4, 100_000) * 40})
        with pytest.warns(jobsubmit.JobWarning) as told:
            client.submit("true", working_dir=tmp_path)
            write_tree(tmp_path, {"data/weights": noise(5, 2 * MIB)})
            with pytest.raises(jobsubmit.Error, match="--max-package"):
                client.submit("true", working_dir=tmp_path)
            write_tree(tmp_path, {"data/weights": bytes(9 * MIB)})
            with pytest.raises(jobsubmit.Error, match=r"--max-unpacked.*data/ \(9 MiB\)"):
                client.submit("true", working_dir=tmp_path)
        assert "pack into the 1 MiB" in str(told[0].message)


@pytest.mark.large
def test_memory_does_not_grow_with_the_files(shared_cluster, tmp_path):
    for number in range(60):
        (tmp_path / str(number)).write_bytes(os.urandom(4 * MIB))
    with jobsubmit.Client(shared_cluster.api.url, token=shared_cluster.token) as client:
        tracemalloc.start()
        try:
            packing.upload_folder(tmp_path, client._transport, "dataset")
            assert tracemalloc.get_traced_memory()[1] < 120 * MIB
        finally:
            tracemalloc.stop()


@pytest.mark.large
def test_a_server_of_the_first_release_takes_only_archives(postgres, first_release, tmp_path):
    (tmp_path / "code.tgz").write_bytes(tar_of({"a.txt": "archived"}))
    with contextlib.closing(Cluster(postgres, first_release)) as cluster:
        server = cluster.start_server()
        with jobsubmit.Client(server.url, token=cluster.token) as client:
            with pytest.raises(jobsubmit.Error, match="release 0.1.0"):
                packing.upload_folder(tmp_path, client._transport, "code")
            spec = {"entrypoint": "true", "runtime_env": {"working_dir": "code.tgz"}}
            sent = packing.prepare(spec, client._transport, tmp_path)
            assert sent["runtime_env"]["working_dir"].startswith("sha256:")
