"""Nomad with its raw_exec driver, through its HTTP API."""

import uuid

from ..hot_path import SLOTS
from ..http import Endpoint, Json
from ..system import run, until
from .peer import HttpPeer
from .sandbox import Sandbox

VERSION = "1.11.3"
TASK_CPU = 100
CONFIGURATION = """\
data_dir = "{folder}/data"
bind_addr = "127.0.0.1"
log_level = "ERROR"
disable_update_check = true
advertise {{ http = "127.0.0.1", rpc = "127.0.0.1", serf = "127.0.0.1" }}
consul {{ auto_advertise = false, server_auto_join = false, client_auto_join = false }}
limits {{ http_max_conns_per_client = 0 }}
server {{ enabled = true, bootstrap_expect = 1 }}
client {{
  enabled = true
  network_interface = "lo"
  cpu_total_compute = {compute}
  gc_max_allocs = 5000
  options = {{
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = "raw_exec"
  }}
}}
plugin "raw_exec" {{ config {{ enabled = true }} }}
"""


class Nomad(HttpPeer):
    guarantee = "The job is in its Raft log, on disk"
    submit_path, accepted = "/v1/jobs", "EvalID"
    burst, most_submissions = 128, 3000

    def install(self) -> str:
        if not (self.home / "bin/nomad").exists():
            channel = ["--override-channels", "-c", "conda-forge"]
            run("micromamba", "create", "-y", "-p", self.home, *channel, f"nomad={VERSION}")
        return VERSION

    def start(self, place: Sandbox) -> None:
        text = CONFIGURATION.format(folder=place.folder, compute=SLOTS * TASK_CPU)
        (place.folder / "nomad.hcl").write_text(text)
        # In a mount namespace of its own without cgroups, so that it leaves no mount or cgroup.
        hide = 'umount -l /sys && mount -t sysfs none /sys && exec "$@"'
        agent = [self.home / "bin/nomad", "agent", "-config", "nomad.hcl"]
        place.start("unshare", "--mount", "sh", "-c", hide, "sh", *agent, CHECKPOINT_DISABLE="1")
        self.endpoint = Endpoint(self.settings, 4646, {})
        self.wait(place.until_up(self.submit), 0.1)

    def submitted(self) -> float:
        """Its node takes no more work, since a task's processes would outlive the agent."""
        (node,) = self.endpoint.get("/v1/nodes")
        self.endpoint.post(f"/v1/node/{node['ID']}/eligibility", {"Eligibility": "ineligible"})
        until(lambda: self.endpoint.get("/v1/nodes")[0]["SchedulingEligibility"] == "ineligible")
        return super().submitted()

    def body(self, name: str) -> Json:
        task = {"Name": "t", "Driver": "raw_exec", "Config": {"command": "/bin/true"}}
        group = {
            "Name": "g",
            "RestartPolicy": {"Attempts": 0},
            "ReschedulePolicy": {"Attempts": 0},
            "Tasks": [task | {"Resources": {"CPU": TASK_CPU, "MemoryMB": 10}}],
        }
        return {"Job": {"ID": name, "Type": "batch", "TaskGroups": [group]}}

    def submit(self) -> str:
        name = uuid.uuid4().hex
        self.endpoint.post(self.submit_path, self.body(name))
        return f"/v1/job/{name}/summary"

    def has_succeeded(self, status: Json) -> bool:
        return bool(status["Summary"]["g"]["Complete"])
