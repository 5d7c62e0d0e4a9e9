"""From the first release's package to this one, and through a reboot, with jobs running."""

import packages
from machine import SAVES, WAITS, manuals_commands

LOGIN = "jobsubmit login"
# That release's unit is started before its server is ready.
UNTIL_READY = "until curl -f http://127.0.0.1:8642/readyz; do sleep 1; done\n"


def test_jobs_run_on_through_an_upgrade_and_save_at_a_shutdown(machine, package):
    commands = manuals_commands().replace(LOGIN, UNTIL_READY + LOGIN)
    machine.set_up(packages.first_release(), commands)
    api = machine.api
    waiting = [api.start(WAITS), api.start(WAITS, memory="64MiB")]
    saving = [api.start(SAVES), api.start(SAVES, memory="64MiB")]
    machine.shell("echo 'keep-jobs: 7d' >>/etc/jobsubmit/server.yaml")
    anchor = machine.property("cgroup", "MainPID")

    machine.install(package)
    for unit in ("server", "worker"):
        running = machine.shell(f"readlink /proc/{machine.property(unit, 'MainPID')}/exe")
        assert running == f"/usr/bin/jobsubmit-{unit}"  # And not "(deleted)".
    assert machine.property("cgroup", "MainPID") == anchor
    machine.shell("grep 7d /etc/jobsubmit/server.yaml")
    machine.assert_limits_are_enforced()
    machine.release(*waiting)
    for job in waiting:
        assert api.failure_kinds(job) == [None]
        assert api.logs(job) == "started\n"

    saving += [api.start(SAVES), api.start(SAVES, memory="64MiB")]
    queued = api.submit("true", after=[job["id"] for job in saving])
    machine.guest.reboot()
    assert machine.shell("systemctl is-system-running || systemctl --failed") == "running"
    for job in saving:
        assert machine.notes_of(job) == ["signalled", "saved"]
        assert api.failure_kinds(job) == ["node_lost", None]
    assert api.failure_kinds(queued) == [None]
    machine.assert_limits_are_enforced()
    assert api.problems() == []
