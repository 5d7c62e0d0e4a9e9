"""Every job can import the Python package without asking for it."""

import pytest
from cli_tools import ok
from harness import ROOT, tar_of
from inside_tools import inside
from on_node import needs_root
from walled import UNTIL_RELEASED, release

# -S, since the tests' own Python might have it installed.
REPORT = "python3 -S -c 'import jobsubmit; jobsubmit.report(step=1, loss=2); print(\"ours\")'"
WHOSE = (
    "python3 -S -c 'import sys; sys.path.append(\"site\"); import jobsubmit as j; print(j.WHOSE)'"
)


def assert_it_reports(api, **spec):
    job = api.run(REPORT, **spec)
    assert api.logs(job) == "ours\n", job["failure"]
    points = api.get(f"/jobs/{job['id']}/metrics").expect(200)["series"]["loss"]
    assert [(it["step"], it["value"]) for it in points] == [(1, 2)]


def test_a_job_has_it_whatever_else_it_has(shared_cluster):
    api = shared_cluster.api
    assert_it_reports(api)
    assert_it_reports(api, runtime_env={"env_vars": {"PYTHONPATH": "/mine"}})


def test_a_folder_of_that_name_keeps_its_modules(shared_cluster):
    api = shared_cluster.api
    code = api.upload(tar_of({"jobsubmit/mine.py": "print('mine')", "other": ""}))
    command = "python3 -S -c 'from jobsubmit import mine, report'"
    assert api.output(command, runtime_env={"working_dir": code}) == "mine\n"


def test_the_nodes_copy_is_the_whole_package(shared_cluster):
    copy = shared_cluster.api.output(
        "python3 -S -c 'import jobsubmit; print(*jobsubmit.__path__, end=\"\")'"
    )

    def modules(folder):
        return {it.relative_to(folder): it.read_text() for it in folder.rglob("*.py")}

    assert modules(ROOT / copy) == modules(ROOT / "python/jobsubmit")


def test_one_that_is_installed_comes_first(shared_cluster):
    api = shared_cluster.api
    code = api.upload(tar_of({"site/jobsubmit/__init__.py": "WHOSE = 'installed'"}))
    assert api.output(WHOSE, runtime_env={"working_dir": code}) == "installed\n"


def test_one_that_is_installed_runs_as_a_program(shared_cluster):
    api = shared_cluster.api
    files = {"site/jobsubmit/__init__.py": "", "site/jobsubmit/__main__.py": "print('ran')"}
    command = (
        "! python3 -S -m jobsubmit 2>/dev/null && PYTHONPATH=$PYTHONPATH:site python3 -m jobsubmit"
    )
    code = api.upload(tar_of(files | {"other": ""}))
    assert api.output(command, runtime_env={"working_dir": code}) == "ran\n"


def test_no_folder_moves_under_a_thread_that_searches_the_path(shared_cluster):
    script = "import sys; old = sys.path[:]; import jobsubmit; print(sys.path[:-1] == old)"
    assert shared_cluster.api.output(["python3", "-S", "-c", script]) == "True\n"


def test_threads_may_import_it_at_once(shared_cluster):
    script = """
import concurrent.futures, sys, threading
sys.setswitchinterval(1e-6)
together = threading.Barrier(8)
def load(_):
    together.wait()
    import jobsubmit
    return jobsubmit.report
print(len(set(concurrent.futures.ThreadPoolExecutor(8).map(load, range(8)))))
"""
    assert shared_cluster.api.output(["python3", "-S", "-c", script]) == "1\n"


def test_exec_has_it_and_a_worker_mends_its_copy_when_it_starts(cluster):
    api = cluster.start_server().api
    worker = cluster.start_worker()
    job = api.submit(f"echo ready; {UNTIL_RELEASED}; {REPORT}")
    api.until_logged(job, "ready")
    assert ok(inside(cluster, job, REPORT)) == "ours\n"
    worker.kill()
    # As a power cut may leave it.
    next(worker.dir.glob("python/*/source/jobsubmit/__init__.py")).write_text("")
    worker.start()
    api.run()
    release(worker)
    assert (api.wait(job)["state"], api.logs(job)) == ("succeeded", "ready\nours\n")


@needs_root
@pytest.mark.large
def test_also_for_another_account_in_a_sandbox_or_an_image(cluster, registry):
    api = cluster.start_server().api
    cluster.start_worker(run_as="nobody", insecure_registry=registry.host)
    assert_it_reports(api)
    assert_it_reports(api, sandbox=True)
    assert_it_reports(api, **registry.push(base="debian", env={"PYTHONPATH": "/opt"}).spec())
