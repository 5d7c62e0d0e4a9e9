"""What an operator does on the guest."""

import re

from guest import PATIENCE, wait_for
from harness import ROOT, Api

CGROUP = "/sys/fs/cgroup/system.slice/jobsubmit-cgroup.service"

WIPE = """
id jobsubmit || exit 0
systemctl kill --signal KILL 'jobsubmit-*' || true
systemctl stop 'jobsubmit-*'
dpkg --purge jobsubmit
rm -rf /etc/jobsubmit /var/lib/jobsubmit-* /root/.config /root/worker.token /storage/*
echo 'DROP DATABASE jobsubmit; DROP ROLE jobsubmit' | runuser -u postgres psql
systemctl reset-failed
"""

# It notes each SIGTERM, needs some time to save, and then exits as if it had finished.
SAVES = """
[ $JOBSUBMIT_ATTEMPT = 1 ] || exit 0
trap 'echo signalled >>/storage/$JOBSUBMIT_JOB_ID; stopped=1' TERM
echo started
until [ $stopped ]; do sleep 1; done
sleep 10
echo saved >>/storage/$JOBSUBMIT_JOB_ID
"""
WAITS = "echo started; until [ -e /storage/go-$JOBSUBMIT_JOB_ID ]; do sleep 1; done"


class PatientApi(Api):
    def until(self, job, condition):
        return wait_for(
            lambda: (now := self.job(job)) and condition(now) and now,
            lambda: f"a change of {self.job(job)}",
        )

    def wait(self, job, timeout=PATIENCE):
        return super().wait(job, timeout)

    def start(self, entrypoint, memory=None, cpus=0.1, **spec):
        """Gives the job once it has printed "started"."""
        resources = {"cpus": cpus, "memory": memory}
        job = self.submit(entrypoint, resources=resources, **{"stop_grace": "10m", **spec})
        self.until(job, lambda now: now["done"] or "started" in self.logs(job))
        assert self.job(job)["state"] == "running", self.job(job)
        return job

    def failure_kinds(self, job):
        """Of each attempt, once the job is done."""
        self.wait(job)
        return [(attempt["failure"] or {}).get("kind") for attempt in self.attempts(job)]


def manuals_commands():
    """Those of "As system services", but for the block that is for an install from source."""
    section = (ROOT / "docs/install.md").read_text().split("\n## As system services\n")[1]
    blocks = re.findall(r"```sh\n(.*?)```", section.split("\n## ")[0], re.S)
    return "".join(block for block in blocks if "/usr/local" not in block)


class Machine:
    def __init__(self, guest):
        self.guest = guest
        self.shell = guest.shell

    def set_up(self, package, commands):
        """Afresh, whatever was installed before."""
        self.shell(WIPE)
        self.install(package)
        self.shell(commands)
        token = self.shell("cat /var/lib/jobsubmit-server/token")
        self.api = PatientApi(f"http://127.0.0.1:{self.guest.port}", token, timeout=PATIENCE)

    def install(self, package):
        self.guest.put("/tmp/jobsubmit.deb", package.read_bytes())
        self.shell("NEEDRESTART_SUSPEND=1 apt-get install --yes /tmp/jobsubmit.deb")

    def property(self, unit, name):
        return self.shell(f"systemctl show --value --property {name} jobsubmit-{unit}")

    def release(self, *jobs):
        """Ends jobs that run WAITS."""
        self.shell("touch " + " ".join(f"/storage/go-{job['id']}" for job in jobs))

    def notes_of(self, job):
        """What a job that runs SAVES has written."""
        return self.shell(f"cat /storage/{job['id']} || true").split()

    def assert_limits_are_enforced(self):
        show = "cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); cat memory.max cpu.weight"
        shown = self.api.output(show, resources={"cpus": 0.5, "memory": "64MiB"})
        assert shown.split() == [str(64 << 20), "50"]
