"""The units as docs/install.md sets them up, and the system's upkeep around them."""

import re

import pytest
from guest import wait_for
from machine import CGROUP, SAVES, WAITS


def test_the_manual_gives_a_working_cluster(machine):
    entrypoint = "id -un; touch ~/mine; cat /etc/jobsubmit/worker.token 2>/dev/null || echo closed"
    assert machine.shell(f"jobsubmit run -- '{entrypoint}'").split() == ["jobsubmit-jobs", "closed"]
    machine.assert_limits_are_enforced()
    machine.shell("jobsubmit doctor")
    assert machine.api.problems() == []


def test_the_servers_unit_is_ready_when_the_server_is(machine):
    machine.shell("systemctl restart jobsubmit-server; curl -f http://127.0.0.1:8642/readyz")


def test_the_server_outlasts_its_database_being_away_at_its_start(machine):
    machine.shell("systemctl stop postgresql@*; ! systemctl restart jobsubmit-server")
    # More often than systemd allows by default.
    wait_for(lambda: int(machine.property("server", "NRestarts")) > 5, "restarts")
    machine.shell(
        """systemctl restart postgresql
        until curl -f http://127.0.0.1:8642/readyz; do sleep 1; done"""
    )
    assert machine.api.output("echo hi") == "hi\n"


def test_jobs_outlive_a_restart_of_the_worker(machine):
    jobs = [machine.api.start(WAITS), machine.api.start(WAITS, memory="64MiB")]
    machine.shell("systemctl restart jobsubmit-worker")
    machine.assert_limits_are_enforced()
    machine.release(*jobs)
    assert [machine.api.failure_kinds(job) for job in jobs] == [[None], [None]]


def test_needrestart_leaves_jobs_alone_after_an_update_of_libc(machine):
    job = machine.api.start(WAITS, memory="64MiB")
    worker, anchor = (machine.property(unit, "MainPID") for unit in ("worker", "cgroup"))
    said = machine.shell(
        """cd /usr/lib/x86_64-linux-gnu; cp -p libc.so.6 libc.new; mv libc.new libc.so.6
        # Not the units through which we look on.
        echo '$nrconf{override_rc}{qr(^(qemu|door|systemd-|postgresql))} = 0;' \\
            >/etc/needrestart/conf.d/test.conf
        needrestart -l -r a 2>&1"""
    )
    assert "jobsubmit-cgroup" in said.partition("being deferred")[2], said
    assert machine.property("worker", "MainPID") != worker
    assert machine.property("cgroup", "MainPID") == anchor
    machine.release(job)
    assert machine.api.failure_kinds(job) == [None]


@pytest.mark.parametrize("cgroup", [CGROUP, "none"], ids=["cgroup", "none"])
def test_a_restart_of_the_cgroups_unit_is_the_nodes_loss(machine, cgroup):
    configure = """sed -i 's|^cgroup:.*|cgroup: {}|' /etc/jobsubmit/worker.yaml
        systemctl restart jobsubmit-worker"""
    machine.shell(configure.format(cgroup))
    try:
        saving = [machine.api.start(SAVES), machine.api.start(SAVES, memory="64MiB")]
        plain = machine.api.start("echo started; [ $JOBSUBMIT_ATTEMPT = 2 ] || sleep 1d")
        machine.shell("systemctl restart jobsubmit-cgroup")
        for job in saving:
            assert machine.notes_of(job) == ["signalled", "saved"]
        for job in [*saving, plain]:
            assert machine.api.failure_kinds(job) == ["node_lost", None]
    finally:
        if cgroup != CGROUP:
            machine.shell(configure.format(CGROUP))
    machine.assert_limits_are_enforced()


def test_a_job_that_ignores_sigterm_holds_a_stop_up_only_for_its_own_grace(machine):
    deaf = "trap '' TERM; echo started; [ $JOBSUBMIT_ATTEMPT = 2 ] || sleep 1d"
    job = machine.api.start(deaf, stop_grace="2s")
    machine.shell("systemctl stop jobsubmit-cgroup; ! pgrep -u jobsubmit-jobs")
    assert machine.property("cgroup", "Result") == "success"
    assert machine.property("worker", "ActiveState") == "inactive"
    machine.shell("systemctl start jobsubmit-worker")
    assert machine.api.failure_kinds(job) == ["node_lost", None]


def test_the_death_of_the_units_own_process_ends_no_job(machine):
    job = machine.api.start(WAITS)
    machine.shell(f"kill -KILL {machine.property('cgroup', 'MainPID')}")
    wait_for(lambda: machine.property("cgroup", "SubState") == "exited", "its end")
    machine.assert_limits_are_enforced()
    machine.release(job)
    assert machine.api.failure_kinds(job) == [None]
    machine.shell("systemctl restart jobsubmit-cgroup")


def test_a_worker_outside_its_unit_misses_the_cgroup_and_finds_it_again(machine):
    machine.shell(
        """systemctl stop jobsubmit-worker
        systemd-run --collect --unit by-hand jobsubmit-worker --config /etc/jobsubmit/worker.yaml"""
    )
    try:
        job = machine.api.start(SAVES)
        machine.shell("systemctl stop jobsubmit-cgroup")
        assert machine.notes_of(job) == ["signalled", "saved"]
        assert machine.api.failure_kinds(job)[0] == "node_lost"
        wait_for(lambda: machine.api.problems("limits_not_enforced"), "the problem")
        machine.shell("systemctl start jobsubmit-cgroup")
        wait_for(lambda: not machine.api.problems(), "its end")
        machine.assert_limits_are_enforced()
    finally:
        machine.shell("systemctl stop by-hand; systemctl start jobsubmit-worker")


def test_a_jobs_temporary_files_are_not_cleaned(machine):
    job = machine.api.start(f"echo mine >$TMPDIR/old; {WAITS}; cat $TMPDIR/old")
    # Debian 13's rule, with a second for its ten days.
    machine.shell(
        """touch /tmp/unowned
        echo 'q /tmp 1777 root root 1s' >/etc/tmpfiles.d/tmp.conf
        while [ -e /tmp/unowned ]; do systemd-tmpfiles --clean; done
        rm /etc/tmpfiles.d/tmp.conf"""
    )
    machine.release(job)
    assert machine.api.failure_kinds(job) == [None]


def test_a_tenants_logout_leaves_her_jobs_shared_memory(machine):
    machine.shell("id ada || useradd --create-home ada")
    token = machine.api.as_role(owner="ada", account="ada").token
    ada = type(machine.api)(machine.api.url, token)
    job = ada.start(f"echo mine >/dev/shm/ada; {WAITS}; cat /dev/shm/ada")
    session = machine.shell(
        """systemd-run --quiet --wait --pipe -p User=ada -p PAMName=login printenv XDG_SESSION_ID
        while loginctl show-user ada >/dev/null; do sleep 1; done"""
    )
    assert re.fullmatch(r"c?\d+", session)
    machine.release(job)
    assert ada.failure_kinds(job) == [None]


def test_removing_the_package_gives_jobs_their_grace_and_keeps_the_data(machine, package):
    job = machine.api.start(SAVES)
    machine.shell("apt-get remove --yes jobsubmit; ! pgrep jobsubmit")
    assert machine.notes_of(job) == ["signalled", "saved"]
    machine.install(package)
    machine.shell("systemctl start jobsubmit-server jobsubmit-worker")
    assert machine.api.failure_kinds(job) == ["node_lost", None]
