"""Slurm, through slurmrestd."""

import os
import statistics

from ..hot_path import LATENCY, SLOTS
from ..http import Endpoint, Json
from ..system import run, timed, until
from .peer import HttpPeer
from .sandbox import Sandbox

API = "/slurm/v0.0.38"
# From its guide to high throughput, but for the scheduling delays, which slow short bursts.
CONFIGURATION = """\
ClusterName=bench
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
AuthAltTypes=auth/jwt
AuthAltParameters=jwt_key={folder}/jwt.key
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0
MaxJobCount=100000
MessageTimeout=60
SlurmctldDebug=error
SlurmdDebug=error
MailProg=/bin/true
NodeName=node NodeHostname=localhost Port=6821 CPUs={slots}
PartitionName=main Nodes=ALL Default=YES
"""


class Slurm(HttpPeer):
    guarantee = "The job is in memory, and is saved within seconds; a crash before that loses it"
    submit_path, accepted = f"{API}/job/submit", '"job_id"'
    burst, most_submissions = 512, 3000

    def install(self) -> str:
        run("scripts/install-deps", "peers")
        return run("slurmctld", "-V").split()[-1]

    def start(self, place: Sandbox) -> None:
        self.place, folder = place, place.folder
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, slots=SLOTS))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "jwt.key").touch(0o600)
        (folder / "jwt.key").write_bytes(os.urandom(32))
        place.variables["SLURM_CONF"] = f"{folder}/slurm.conf"
        place.run("mkdir", "state", "spool")
        place.run("mungekey", "-c", "-k", folder / "munge.key")
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        flags = [f"--{flag}={folder}/munge.{ending}" for flag, ending in files.items()]
        place.start("munged", "-F", "--num-threads=10", *flags)
        until((folder / "munge.sock").exists)
        place.start("slurmctld", "-D")
        place.start("slurmd", "-D", "-N", "node")
        place.start(
            *["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "slurmrestd"],
            *["-a", "rest_auth/jwt", "-s", "openapi/v0.0.38", "-t", 64, "127.0.0.1:6820"],
            SLURMRESTD_SECURITY="disable_unshare_sysv,disable_unshare_files",
            SLURM_JWT="daemon",
        )
        place.stack.callback(self.let_jobs_end)
        token = place.until_up(lambda: place.run("scontrol", "token")).strip().partition("=")[2]
        headers = {"X-SLURM-USER-NAME": "root", "X-SLURM-USER-TOKEN": token}
        self.endpoint = Endpoint(self.settings, 6820, headers)
        self.wait(place.until_up(self.submit), 0.1)

    def let_jobs_end(self) -> None:
        """A job's step daemon would outlive slurmd."""
        self.place.run("scontrol", "update", "PartitionName=main", "State=DOWN")
        until(lambda: not self.place.run("squeue", "-h", "-t", "running,completing"), 0.5, 120)

    def body(self, name: str) -> Json:
        job = {"current_working_directory": str(self.place.folder), "environment": {"PATH": "/bin"}}
        return {"script": "#!/bin/sh\ntrue\n", "job": job}

    def submit(self) -> str:
        return f"{API}/job/{self.endpoint.post(self.submit_path, self.body(''))['job_id']}"

    def has_succeeded(self, status: Json) -> bool:
        return bool(status["jobs"][0]["job_state"] == "COMPLETED")


class Srun(Slurm):
    """It is not held to the batch scheduler's round of a second."""

    guarantee = "It is no submission: the job ends if its client does"
    measures = [LATENCY]

    def latency(self) -> float:
        times = [timed(lambda: self.place.run("srun", "true")) for _ in range(self.scaled(21))]
        return 1000 * statistics.median(times)
