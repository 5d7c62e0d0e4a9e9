"""Debian's Slurm, with two nodes on this machine. Start it only inside the `network` fixture."""

import subprocess

from harness import Process, wait_for

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={dir}/munge.sock
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/%n
SlurmctldPidFile={dir}/controller.pid
SlurmdPidFile={dir}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0
EnforcePartLimits=ALL
MailProg=/bin/true
NodeName=n1 NodeHostname=localhost Port=6821 CPUs=4 RealMemory=8192
NodeName=n2 NodeHostname=localhost Port=6822 CPUs=4 RealMemory=8192
PartitionName=main Nodes=ALL Default=YES
PartitionName=closed Nodes=ALL State=DOWN
"""


class Slurm:
    def __init__(self, cluster):
        self.dir = cluster.dir / "slurm"
        for folder in ("state", "n1", "n2"):
            (self.dir / folder).mkdir(parents=True)
        self.configuration = self.dir / "slurm.conf"
        self.configuration.write_text(CONFIGURATION.format(dir=self.dir))
        # Without this, slurmd exits where it finds no cgroup mount, though it uses none.
        (self.dir / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.env = cluster.environment(SLURM_CONF=self.configuration)
        self.daemons = []

    def start_daemon(self, name, *flags):
        log = self.dir / f"{name}{len(self.daemons)}.log"
        self.daemons.append(Process([f"/usr/sbin/{name}", *flags], log, self.env))
        self.daemons[-1].spawn()

    def start(self):
        self.run("/usr/sbin/mungekey", "--create", "--keyfile", self.dir / "munge.key")
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        flags = [f"--{flag}={self.dir}/munge.{suffix}" for flag, suffix in files.items()]
        self.start_daemon("munged", "--foreground", *flags)
        wait_for((self.dir / "munge.sock").exists, self.logs)
        self.start_daemon("slurmctld", "-D")
        wait_for(lambda: "Running as primary controller" in self.daemons[-1].log, self.logs)
        for node in ("n1", "n2"):
            self.start_daemon("slurmd", "-D", "-N", node)
        wait_for(lambda: self.run("sinfo", "-h", "-p", "main", "-o", "%t") == ["idle"], self.logs)

    def logs(self):
        return "".join(daemon.log for daemon in self.daemons)

    def run(self, *command):
        """Gives the words that it prints."""
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    def states(self):
        """Of every job so far, oldest first."""
        return self.run("squeue", "-h", "--states=all", "--sort=i", "-o", "%T")

    def until_states(self, *states):
        wait_for(lambda: self.states() == list(states), lambda: f"{states}, not {self.states()}")

    def close(self):
        """Ends the jobs first: else their slurmstepd would go on looking for the controller."""
        try:
            self.run("scancel", "--user=root")
            wait_for(lambda: not self.run("squeue", "-h"), self.logs)
        finally:
            for daemon in reversed(self.daemons):
                daemon.kill()
