"""What travels to a function and back: code, packages, values and exceptions."""

import dataclasses
import functools
import json
import os
import pickle
import signal
import sys
import threading
import zipfile
from io import BytesIO

import pytest
from function_calls import client, pool, run_script  # noqa: F401
from harness.downloads import conda_environment
from lab import write_files
from repositories import wheel

import jobsubmit

# ruff: noqa: F811

pytestmark = pytest.mark.large


def test_values_closures_and_classes(pool, shared_cluster):
    factor, calls = 3, []

    @dataclasses.dataclass
    class Point:
        x: int

        def note(self):
            calls.append(self.x)

    async def doubled(x):
        import asyncio

        await asyncio.sleep(0)
        return 2 * x

    @functools.singledispatch
    def total(value):
        return value

    total.register(list, lambda values: sum(map(total, values)))

    class Lazy:
        @functools.cached_property
        def size(self):
            return total([1, [2, 3]])

    def forks():
        if not (pid := os.fork()):
            sys.exit(3)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    large, shared = os.urandom(1 << 20) * 2, []
    plain = pool.submit(lambda x, *, fn: x * factor + fn, 2, fn=1)
    point = pool.submit(lambda point: Point(point.x + 1), Point(1))
    others = [
        pool.submit(doubled, 4),
        pool.submit(functools.partial(pow, 2), 5),
        pool.submit(lambda a, b: a is b is shared, shared, b=shared),
        pool.submit(forks),
        pool.submit(lambda: Lazy().size),
        pool.submit(lambda: (sys.argv[1:], os.listdir())),
    ]
    adder, echo = pool.submit(lambda n: lambda x: x + n, 1), pool.submit(bytes.swapcase, large)

    assert plain.result() == 7 and plain.job.state == "succeeded" and plain.job.name == "lambda"
    assert [it.result() for it in others] == [8, 32, True, 3, 6, ([], [])]
    assert adder.result()(1) == 2 and echo.result() == large.swapcase()
    # The class that came back has not replaced the methods of ours.
    assert point.result() == Point(2) and point.result().note() is None and calls == [2]
    environment = plain.job.info["spec"]["runtime_env"]
    assert environment["python"] == f"3.{sys.version_info.minor}" and "pip" not in environment
    assert plain.job.result()["returned"] == 7 and point.job.result() is None
    assert len(json.dumps(echo.job.info)) < 4000


def test_values_that_json_would_change(pool, client):
    row = [1]
    values = [
        [
            None,
            True,
            1,
            1.0,
            -0.0,
            1e22,
            5e-324,
            0.1 + 0.2,
            1 - 2**63,
            'é😀\\"',
            {"b": {}, "a": []},
        ],
        (1, 2),
        {1: 2},
        [row, row],
        ["\0", "\ud800"],
        [float("inf"), 10**400],
        "https://ada:password@localhost/",
    ]

    def with_own_result():
        with open(os.environ["JOBSUBMIT_RESULT_FILE"], "w") as file:
            file.write('{"returned": "written"}')
        return "returned"

    class Scalar:
        shape = ()

        def item(self):
            return 0.5

    scored = pool.submit(lambda: {"loss": Scalar()})
    own, token = pool.submit(with_own_result), pool.submit(os.getenv, "JOBSUBMIT_TOKEN")
    with client.executor(cpus=0.1, secrets={"KEY": "hunter2hunter2"}) as secretive:
        secret = secretive.submit(os.getenv, "KEY")
    results = pool.map(lambda value: value, values)
    echoes = list(results)
    assert ascii(echoes) == ascii(values) and echoes[3][0] is echoes[3][1]
    assert [bool(it.result()) for it in results.job.trials()] == [True] + [False] * 6
    assert type(scored.result()["loss"]) is Scalar
    assert scored.job.result() == {"returned": {"loss": 0.5}}
    assert (own.result(), own.job.result()) == ("returned", {"returned": "written"})
    assert secret.result() == "hunter2hunter2" and "***" not in token.result()


def test_exceptions_come_back_as_themselves(pool):
    class Odd(Exception):
        def __init__(self, code, *, where):
            super().__init__(f"{code} at {where}")
            self.code = code

    class OddOSError(OSError):
        def __init__(self, path):
            super().__init__(2, "Gone", path)

    @dataclasses.dataclass(frozen=True)
    class Frozen(Exception):
        reason: str

    class Empty(Exception):
        def __len__(self):
            return 0

    def throw(make):
        raise make()  # This line is shown.

    def holding_a_lock():
        error = Odd(1, where="home")
        error.lock = threading.Lock()
        return error

    def from_the_nodes_own_module():
        with open("only_there.py", "w") as file:
            file.write("class Stranger(Exception): pass")
        return __import__("only_" + "there".lower()).Stranger("boo")

    makers = [
        lambda: Odd(7, where="sea"),
        lambda: OddOSError("/x"),
        lambda: Frozen("cold"),
        lambda: SystemExit(0),
        lambda: json.JSONDecodeError("Bad", "{", 1),
        lambda: UnicodeDecodeError("ascii", b"\xff", 0, 1, "no"),
        holding_a_lock,
        from_the_nodes_own_module,
        Empty,
    ]
    futures = [pool.submit(throw, make) for make in makers]
    odd, gone, frozen, exited, bad, unicode, locked, stranger, _ = [f.exception() for f in futures]

    assert (type(odd), str(odd), odd.code) == (Odd, "7 at sea", 7)
    assert "in throw\n    raise make()  # This line is shown." in str(odd.__cause__)
    assert futures[0].job.id[:8] in str(odd.__cause__) and "runner.py" not in str(odd.__cause__)
    assert (type(gone), gone.errno, gone.filename) == (OddOSError, 2, "/x")
    assert frozen == Frozen("cold") and (type(exited), exited.code) == (SystemExit, 0)
    assert (type(bad), bad.pos, unicode.object) == (json.JSONDecodeError, 1, b"\xff")
    assert type(locked) is Odd and locked.code == 1 and "lock" in locked.lock
    assert type(stranger) is pickle.UnpicklingError
    assert "raised Stranger: boo" in str(stranger) and "'only_there'" in str(stranger)
    with pytest.raises(Empty):
        futures[-1].result()
    assert {it.job.state for it in futures} == {"failed"}
    assert "7 at sea" in futures[0].job.info["failure"]["message"]


def test_a_job_that_dies_raises_job_failed(pool, client):
    killed = pool.submit(lambda: os.kill(os.getpid(), signal.SIGKILL))
    exits = [pool.submit(os._exit, code) for code in (0, 1)]
    with client.executor(memory="64MiB", cpus=0.1) as small:
        hungry = small.submit(lambda: (b"x" * (256 << 20), threading.Event().wait()))
    errors = [it.exception() for it in (killed, hungry, *exits)]
    assert {type(it) for it in errors} == {jobsubmit.JobFailed}
    assert [it.kind for it in errors] == ["signal", "out_of_memory", "exit", "exit"]
    assert "before its function returned" in str(errors[2])


def test_what_cannot_travel_is_named(pool, client):
    lock = threading.Lock()

    class Holder:
        def __init__(self):
            self.parts = {"guard": lock}

    class Brittle:
        def __reduce__(self):
            return int, ("not a number",)

    def guarded():
        return lock.locked()

    def counting():
        yield 1

    for call, words in [
        (lambda: pool.submit(guarded), "variable 'lock' of guarded's closure, of type lock"),
        (lambda: pool.submit(max, 1, Holder()), "argument 2 > attribute 'parts' > item 'guard'"),
        (lambda: pool.submit(dict, key=counting()), "argument 'key', of type generator"),
        (lambda: pool.map(str, [1, 2, lock]), "argument 1 of item 2"),
        (lambda: pool.submit(lambda: pool), "the function can make its own"),
    ]:
        with pytest.raises(pickle.PicklingError, match=words):
            call()
    with pytest.raises(TypeError, match="counting is a generator"):
        pool.submit(counting)
    with pytest.raises(TypeError, match="use Client.submit"):
        pool.submit("python train.py")
    for field, value in [
        ("gpu", 1),
        ("gpus", "many"),
        ("sweep", {"count": 2}),
        ("entrypoint", "x"),
    ]:
        with pytest.raises(jobsubmit.InvalidArgument, match=field):
            client.executor(**{field: value})

    def imports_nothing_known():
        import nowhere_to_be_found  # noqa: F401

    futures = [
        pool.submit(dict, part=Brittle()),
        pool.submit(lambda: {"rows": [1, threading.Lock()]}),
        pool.submit(lambda: Brittle()),
        pool.submit(imports_nothing_known),
    ]
    there, returned, here, missing = [it.exception() for it in futures]
    assert "The node cannot rebuild argument 'part' (ValueError" in str(there)
    assert "the value that it returned > item 'rows' > item 1, of type lock" in str(returned)
    assert "returned a Brittle, which cannot be rebuilt here (ValueError" in str(here)
    assert missing.name == "nowhere_to_be_found" and "pip=[...]" in missing.__notes__[0]


def install(site, name, version, origin=None, **options):
    zipfile.ZipFile(BytesIO(wheel(name, version, **options))).extractall(site)
    if origin:
        (site / f"{name}-{version}.dist-info/direct_url.json").write_text(json.dumps(origin))


def test_the_callers_own_modules(shared_cluster, tmp_path):
    site = tmp_path / "site-packages"
    write_files(
        tmp_path,
        {
            "app/helpers.py": "import pathlib\nclass Refused(Exception): pass\n"
            "def label(): return (pathlib.Path(__file__).parent / 'label.txt').read_text()\n"
            "def refuse(): raise Refused('no')\n",
            "app/label.txt": "beside",
            "app/unrelated.py": "",
            "app/late.py": "import importlib\nVALUE = importlib.import_module('plugin').VALUE",
            "app/plugin.py": "VALUE = 'late'",
            "app/spaces/inner/leaf.py": "from . import twig\nVALUE = twig.VALUE",
            "app/spaces/inner/twig.py": "VALUE = 'namespace'",
            "app/statistics.py": "VALUE = 'own'",
            "lib/src/shapes/__init__.py": "import importlib.metadata as m\nV = m.version('shapes')",
            "lib/src/shapes/area.py": "from importlib.resources import files\n"
            "def read(name): return files('shapes').joinpath(name).read_text()\n",
            "lib/src/shapes/data/unit.txt": "packaged",
            "lib/src/shapes/weights.bin": "x" * (2 << 20),
            "lib/src/shapes/.env": "secret",
            "lib/src/shapes/tests.py": "import pytest",
        },
    )
    editable = {"url": (tmp_path / "lib").as_uri(), "dir_info": {"editable": True}}
    install(site, "shapes", "0.3", editable, files={"shapes.pth": str(tmp_path / "lib/src")})
    from_git = {"url": "ssh://git@localhost/tool", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    install(site, "tool", "1.0", from_git)
    script = f"""
        import importlib.util, site, statistics, subprocess, sys
        site.addsitedir({str(site)!r})
        import helpers, shapes.area

        def everything():
            import late, tool
            from spaces.inner import leaf
            child = subprocess.check_output([sys.executable, "-c", "import late"], cwd="/")
            sent = bool(importlib.util.find_spec("unrelated"))
            own = [helpers.label(), late.VALUE, leaf.VALUE, statistics.VALUE, tool.VERSION]
            return [*own, shapes.V, shapes.area.read("data/unit.txt"), sent]

        with client.executor() as pool:
            whole, refusal = pool.submit(everything), pool.submit(helpers.refuse)
            large, hidden = (pool.submit(shapes.area.read, it) for it in ("weights.bin", ".env"))
            print(*whole.result(), "pip" in whole.job.info["spec"]["runtime_env"])
            print(type(refusal.exception()) is helpers.Refused, type(hidden.exception()).__name__)
            print(*large.exception().__notes__)
            open("plugin.py", "w").write("VALUE = 'edited'")
            print(pool.submit(everything).result()[1])
    """
    done = run_script(shared_cluster, tmp_path / "app", script)
    assert done.stderr.count("goes without shapes/weights.bin:") == 1
    assert "module_differs" not in done.stderr
    assert done.stdout.splitlines() == [
        "beside late namespace own 1.0 0.3 packaged False False",
        "True FileNotFoundError",
        "hint: shapes/weights.bin is past the limits on data that travels with modules. Use "
        "working_dir, or a dataset.",
        "edited",
    ]


def test_modules_that_change(shared_cluster, tmp_path):
    lazy = "STATE = None\nCACHE = {}\ndef load():\n    global STATE\n    STATE = CACHE[1] = 1\n"
    scaled = "SIZES = {'a': 1}\nSCALE = 1\nclass Meter:\n    def read(self): return SCALE\n"
    write_files(tmp_path, {"lab/__init__.py": lazy + scaled, "real/leaf.py": "VALUE = 'linked'"})
    (tmp_path / "lab/linked").symlink_to("../real")
    (tmp_path / "real/loop").symlink_to("../lab")
    script = """
        import importlib, lab, pathlib, sys, warnings
        sys.dont_write_bytecode = True
        warnings.showwarning = lambda it, *_: print(str(it).partition("here in ")[2].split(".")[0])
        lab.load()
        file, futures = pathlib.Path(lab.__file__), []
        text = file.read_text()

        def leaf():
            import lab.linked.leaf
            return lab.linked.leaf.VALUE

        with client.executor(cpus=0.1) as pool:
            for scale in (20, 300, 4000):
                file.write_text(text.replace("SCALE = 1", f"SCALE = {scale}"))
                futures.append(pool.submit(importlib.reload(lab).Meter().read))
            lab.SCALE = lab.SIZES["a"] = 5
            pool.submit(lab.load), pool.submit(lab.load)
            file.write_text(text.replace("return SCALE", "return -SCALE"))
            futures.append(pool.submit(leaf))
        print(*(it.result() for it in futures))
    """
    lines = run_script(shared_cluster, tmp_path, script).stdout.splitlines()
    assert [it for it in lines if it] == [
        "SCALE, SIZES",
        "SCALE, SIZES, read",
        "20 300 4000 linked",
    ]


def test_a_scripts_functions_in_processes_and_threads(shared_cluster, tmp_path):
    script = """
        import collections, functools, multiprocessing, sys, threading
        Batch = collections.namedtuple("Batch", "value")

        @functools.lru_cache(maxsize=50)
        def fib(n):
            return n if n < 2 else fib(n - 1) + fib(n - 2)

        def load(n):
            return Batch(fib(n))

        def in_processes(method):
            with multiprocessing.get_context(method).Pool(1) as processes:
                return processes.map(load, [40])[0].value, fib.cache_parameters()["maxsize"]

        def leave_a_thread():
            sys.modules["_jobsubmit_function.runner"].THREADS_GRACE = 0.01
            threading.Thread(target=threading.Event().wait, name="stray").start()
            return "returned"

        with client.executor(cpus=0.1) as pool:
            left, direct = pool.submit(leave_a_thread), pool.submit(fib, 10)
            print(*set(pool.map(in_processes, ["fork", "spawn", "forkserver"])), direct.result())
            print(left.result(), left.job.id)
    """
    values, left = run_script(shared_cluster, tmp_path, script).stdout.splitlines()
    assert values == "(102334155, 50) 55" and left.startswith("returned")
    shared_cluster.api.until_logged(left.split()[1], "outlived the function: stray")


def test_the_callers_versions_are_pinned(shared_cluster, tmp_path, index):
    site = tmp_path / "site-packages"
    on_a_mac = ["arrays", "cocoa; sys_platform == 'darwin'", "plots; extra == 'all'"]
    install(site, "frames", "1.0+cpu", requires=on_a_mac, extras=["all"])
    for name in ("arrays", "cocoa", "plots", "unpublished"):
        install(site, name, "1.0")
    compiled = {"fast.py": "", "_fast.so": ""}
    install(site, "fast", "1.0", {"url": "file:///home/ada/fast", "dir_info": {}}, files=compiled)
    for version in ("1.0", "2.0"):
        index.publish("frames", version, requires=["arrays"])
        index.publish("arrays", version)
    script = f"""
        def versions():
            import frames
            return frames.VERSION, __import__("ARRAYS".lower()).VERSION

        options = dict(pip_options=["--index-url", {index.url!r}])
        with client.executor(**options) as pool, client.executor(pip=["frames"], **options) as own:
            pinned, chosen = pool.submit(versions), own.submit(versions)
            missing = pool.submit(lambda: __import__("unpublished"))
            local = pool.submit(lambda: __import__("fast"))
            pins = pinned.job.info["spec"]["runtime_env"]["pip"]
            print(*pins, *pinned.result(), *chosen.result())
            print(missing.exception().kind, str(missing.exception()).splitlines()[-1])
            print(local.exception())
    """
    pins, missing, local = run_script(
        shared_cluster, tmp_path, script, PYTHONPATH=site
    ).stdout.splitlines()
    assert pins == "arrays==1.0 frames==1.0 1.0 1.0 2.0 2.0"
    assert missing.startswith(
        "setup The job asked for this Python's own versions (unpublished==1.0)"
    )
    assert "fast, which has compiled code and was installed from file:///home/ada/fast" in local


def test_a_working_dir_is_sent_as_it_is_at_each_call(client, tmp_path):
    write_files(tmp_path, {"notes.txt": "one", "skipped.txt": ""})
    with client.executor(working_dir=tmp_path, exclude=["skipped.txt"], name="reader") as pool:
        first = pool.submit(lambda: (os.listdir(), open("notes.txt").read()))  # noqa: SIM115
        (tmp_path / "notes.txt").write_text("two")
        assert first.result() == (["notes.txt"], "one") and first.job.name == "reader"
        assert list(pool.map(lambda name: open(name).read(), ["notes.txt"])) == ["two"]  # noqa: SIM115


def test_a_call_too_large_to_copy_for_each_trial(pool):
    items = [bytes([number]) * (24 << 20) for number in range(3)]
    results = pool.map(lambda item: (item[0], len(item)), items)
    assert list(results) == [(number, 24 << 20) for number in range(3)]
    assert results.job.info["spec"]["runtime_env"]["working_dir"].startswith("tree:")


def test_two_pythons(cluster, conda_tool, tmp_path):
    ours = sys.version_info.minor
    other = 11 if ours == 12 else 12
    file = tmp_path / "environment.yml"
    file.write_text(
        f"channels: [conda-forge]\ndependencies: [python=3.{other}, httpx, cloudpickle]"
    )
    prefix = conda_environment("other-python", conda_tool, file)
    cluster.start_server()
    path = f"{cluster.environment()['PATH']}:{os.path.dirname(sys.executable)}:{prefix}/bin"
    cluster.start_worker(env={"PATH": path})
    write_files(tmp_path, {"plain.py": "def add(a, b): return a + b\ndef code(): return lambda: 1"})
    script = f"""
        import plain, sys
        def closure(n):
            return lambda: [sys.version_info.minor + n for _ in "x"][0]
        print(client.executor().submit(closure(100)).result())
        with client.executor(python="3.{ours}") as pool:
            print(pool.submit(closure(1)).exception())
            print(pool.submit(plain.add, 1, 2).result())
            print(pool.submit(plain.code).exception())
    """
    done = run_script(cluster, tmp_path, script, python=prefix / "bin/python")
    pinned, refused, by_name, returned = done.stdout.splitlines()
    assert (pinned, by_name) == (str(100 + other), "3")
    assert f"pickled by Python 3.{other}, and the job has Python 3.{ours}, which" in refused
    assert f"code of Python 3.{ours} would crash the caller's Python 3.{other}" in returned
    with jobsubmit.Client(cluster.api.url, token=cluster.token).executor(conda=prefix) as pool:
        error = pool.submit(lambda: ours).exception()
    assert f"pickled by Python 3.{ours}, and the job has Python 3.{other}, which" in str(error)


def test_each_rank_makes_the_call(cluster):
    cluster.start_server()
    for name in "ab":
        cluster.start_worker(name, address="127.0.0.1")

    def rank(failing=None):
        if os.environ["JOBSUBMIT_RANK"] == failing:
            raise KeyError(failing)
        return (os.environ["JOBSUBMIT_RANK"],)

    with jobsubmit.Client(cluster.api.url, token=cluster.token).executor(nodes=2) as pool:
        futures = [pool.submit(rank), pool.submit(rank, "1"), pool.submit(len, "plain")]
    assert (futures[0].result(), futures[2].result()) == (("0",), 5)
    assert repr(futures[1].exception()) == "KeyError('1')"
