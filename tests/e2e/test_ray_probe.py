"""How the worker runs its probe, with stand-ins for Ray. test_ray_hangs.py has the real one."""

import os

from harness import is_alive, tar_of, wait_for

# A process is named after the link by which it was started.
LIKE_RAY = """
    ln -s /bin/bash raylet; ln -s /bin/sleep gcs_server
    ./gcs_server 3600 &
    MARK=inherited ./raylet -c 'sleep 3600; :' "--python_worker_command=\\"$PWD/a python\\" -u" &
    wait
"""


def submit_with_python(api, script):
    package = api.upload(tar_of({"a python": f"#!/bin/sh\n{script}"}))
    return api.submit(LIKE_RAY, runtime_env={"working_dir": package})


def test_it_runs_as_the_jobs_account_and_goes_with_the_job(cluster):
    api = cluster.start_server(warn_after="300ms").api
    account = "nobody" if os.getuid() == 0 else None
    cluster.start_worker(run_as=account)
    says = r'echo noise; echo "{\"message\": \"$(id -u) $MARK\", \"hint\": \"$$\"}"; sleep 3600'
    job = submit_with_python(api, says)
    warning = api.until_warning(job, "starved_inside")
    assert warning["message"] == f"{65534 if account else os.getuid()} inherited"
    assert is_alive(warning["hint"])
    api.cancel(job)
    assert api.wait(job)["warnings"] == []
    wait_for(lambda: not is_alive(warning["hint"]), "the probe to end")


def test_a_ray_that_cannot_be_asked_is_noted_once(cluster):
    api = cluster.start_server(warn_after="100ms").api
    cluster.start_worker()
    tries = cluster.dir / "tries"
    job = submit_with_python(api, f"""echo >> {tries}; echo '{{"error": "It is too new."}}'""")
    wait_for(lambda: tries.exists() and len(tries.read_text()) > 6, "more tries")
    assert api.until_logged(job, "It is too new.", stream="setup").count("cannot be asked") == 1
    assert api.job(job)["state"] == "running"
