"""One test's database, servers and workers."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from .api import Api
from .processes import TIMEOUT, Process, kill_marked, wait_for

# What lets installers reach their indexes from this machine.
PASSED_ON = ("PIP_", "UV_", "CONDA_", "MAMBA_", "SSL_CERT_", "REQUESTS_CA_", "CURL_CA_")
# What a program leaves that a test kills just as it exits.
KILLED_IN_LEAK_CHECK = re.compile(r"==\d+==Unable to get registers from thread \d+\.\n")


def flags_of(options):
    """{"warn_after": "1s", "no_auth": True, "label": ["a=1", "b=2"]} as flags; None is left out."""
    flags = []
    for name, values in options.items():
        flag = "--" + name.replace("_", "-")
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                flags += [flag] if value is True else [flag, str(value)]
    return flags


class Server(Process):
    """Started again, it has the same URL."""

    def __init__(self, cluster, name, options, env, prefix):
        self.cluster = cluster
        self.prefix = prefix
        self.ready_file = cluster.dir / f"{name}.url"
        self.options = {
            "database": cluster.postgres.url(cluster.database),
            "listen": "127.0.0.1:0",
            "admin_token_file": cluster.token_file,
            "ready_file": self.ready_file,
            **options,
        }
        super().__init__([], cluster.dir / f"{name}.log", env)

    def spawn(self):
        program = os.environ.get("JOBSUBMIT_TEST_SERVER", self.cluster.bin / "jobsubmit-server")
        self.argv = [*self.prefix, str(program), *flags_of(self.options)]
        self.ready_file.unlink(missing_ok=True)
        super().spawn()

    def start(self, **changed_options):
        self.options.update(changed_options)
        self.spawn()
        wait_for(lambda: self.check_alive() and self.ready_file.exists(), "the server to start")
        self.url = self.ready_file.read_text().strip()
        self.options["listen"] = self.url.partition("://")[2]
        self.api = Api(self.url, self.cluster.token, self.options.get("tls_cert"))
        return self


class Worker(Process):
    def __init__(self, cluster, name, options, env, prefix):
        self.cluster = cluster
        self.name = name
        self.prefix = prefix
        self.dir = cluster.dir / name
        self.options = {
            "server": ",".join(server.url for server in cluster.servers),
            "token_file": cluster.worker_token_file(),
            "dir": self.dir,
            "name": name,
            "cpus": 2,
            "run_as": "root" if os.getuid() == 0 else None,
            **options,
        }
        super().__init__([], cluster.dir / f"{name}.log", env)

    def spawn(self):
        program = self.cluster.bin / "jobsubmit-worker"
        self.argv = [*self.prefix, str(program), *flags_of(self.options)]
        super().spawn()

    def start(self, **changed_options):
        """Returns once it has joined."""
        self.options.update(changed_options)
        before = self.cluster.api.node(self.name)
        self.spawn()

        def has_joined():
            node = self.check_alive() and self.cluster.api.node(self.name)
            is_new = node and (not before or node["seen_at"] != before["seen_at"])
            return is_new and node["state"] != "offline"

        wait_for(has_joined, lambda: f"{self.name} to join:\n{self.log}")
        return self


class Cluster:
    """Keyword arguments are the programs' flags. Its `dir` is short, and open to any account."""

    def __init__(self, postgres, programs):
        self.postgres = postgres
        self.database = postgres.create_database()
        self.bin = programs
        self.dir = Path(tempfile.mkdtemp(prefix="js-"))
        self.dir.chmod(0o755)
        (self.dir / "home").mkdir()
        self.token_file = self.dir / "token"
        self.servers = []
        self.workers = []
        self.mark = f"JOBSUBMIT_TEST_CLUSTER={self.dir}"

    def environment(self, **more):
        """What every program of the test starts with; None removes a variable."""
        conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        path = [str(self.bin), "/usr/bin", "/bin", *([os.path.dirname(conda)] if conda else [])]
        sanitizers = f"log_path={self.dir}/sanitizer"
        env = {
            **{
                name: value
                for name, value in os.environ.items()
                if name.startswith(PASSED_ON) or name.lower().endswith("_proxy")
            },
            "PATH": ":".join(path),
            "HOME": str(self.dir / "home"),
            "LANG": "C.UTF-8",
            "JOBSUBMIT_TEST_CLUSTER": str(self.dir),
            "ASAN_OPTIONS": sanitizers,
            "UBSAN_OPTIONS": f"{sanitizers}:print_stacktrace=1",
            "TSAN_OPTIONS": sanitizers,
            **more,
        }
        return {name: str(value) for name, value in env.items() if value is not None}

    def start_server(self, env=None, prefix=(), start=True, **options):
        """With start=False, call spawn() and wait() to see it refuse."""
        name = f"server{len(self.servers) + 1}"
        server = Server(self, name, options, self.environment(**(env or {})), prefix)
        self.servers.append(server)
        return server.start() if start else server

    def start_worker(self, name=None, env=None, prefix=(), start=True, **options):
        """Two CPUs unless told otherwise; cpus=None lets it find out."""
        name = name or f"node{len(self.workers) + 1}"
        worker = Worker(self, name, options, self.environment(**(env or {})), prefix)
        self.workers.append(worker)
        return worker.start() if start else worker

    @property
    def token(self):
        return self.token_file.read_text().strip()

    @property
    def api(self):
        """As the admin, through the first server that is running."""
        return next(server.api for server in self.servers if server.expected_alive)

    def worker_token_file(self):
        path = self.dir / "worker-token"
        if not path.exists():
            path.touch(0o600)
            path.write_text(self.api.as_role("worker", "nodes").token)
        return path

    def cli_environment(self, **more):
        urls = ",".join(server.url for server in self.servers)
        login = {"JOBSUBMIT_URL": urls, "JOBSUBMIT_TOKEN": self.token} if urls else {}
        return self.environment(**{**login, **more})

    def cli(self, *arguments, env=None, cwd=None, **options):
        """Runs `jobsubmit` to its end, as the admin."""
        return subprocess.run(
            [self.bin / "jobsubmit", *map(str, arguments)],
            env=self.cli_environment(**(env or {})),
            cwd=cwd or self.dir / "home",
            **{"capture_output": True, "text": True, "timeout": TIMEOUT, **options},
        )

    def sql(self, query):
        return self.postgres.sql(self.database, query)

    def dump(self):
        return self.postgres.tool("pg_dump", self.database, "--format=custom")

    def restore(self, dump):
        """Under the same name, so its servers must be down."""
        self.postgres.sql("postgres", f"DROP DATABASE {self.database} WITH (FORCE)")
        self.postgres.sql("postgres", f"CREATE DATABASE {self.database}")
        self.postgres.tool("pg_restore", self.database, "--exit-on-error", input=dump)

    def logs(self):
        return "\n".join(f"--- {p.name}\n{p.read_text()[-6000:]}" for p in self.dir.glob("*.log"))

    def close(self):
        """Fails if a program died, did not stop cleanly, or tripped a sanitizer."""
        try:
            for process in [*self.workers, *self.servers]:
                if process.expected_alive:
                    process.check_alive()
                    process.stop()
        finally:
            print(self.logs())
            kill_marked(self.mark)
            reports = [
                KILLED_IN_LEAK_CHECK.sub("", it.read_text()) for it in self.dir.glob("sanitizer.*")
            ]
            subprocess.run(["chmod", "-R", "u+rwX", self.dir], stderr=subprocess.DEVNULL)
            shutil.rmtree(self.dir, ignore_errors=True)
            assert not any(reports), "\n".join(reports)
