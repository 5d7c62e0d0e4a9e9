"""Stops a server's statement at a chosen place, by a lock that psql holds."""

import select
import subprocess

from .postgres import BIN
from .processes import wait_for

SERVERS_BACKENDS = """
    FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend'
      AND application_name <> 'psql'"""


def backends(cluster, condition="true"):
    """How many the servers have, by a condition on pg_stat_activity."""
    return int(cluster.sql(f"SELECT count(*) {SERVERS_BACKENDS} AND {condition}"))


def row_of(job):
    return f"SELECT FROM live WHERE id = '{job['id']}' FOR UPDATE"


class Lock:
    """Holds the statement's locks while it is entered."""

    def __init__(self, cluster, statement):
        self.cluster = cluster
        self.statement = statement

    def __enter__(self):
        url = self.cluster.postgres.url(self.cluster.database)
        self.psql = subprocess.Popen(
            [BIN / "psql", "-XAtq", "-vON_ERROR_STOP=1", "-d", url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(f"BEGIN; {self.statement};\n\\echo locked", file=self.psql.stdin, flush=True)
        assert "locked\n" in iter(self.psql.stdout.readline, ""), self.statement
        return self

    def __exit__(self, *_):
        self.psql.communicate("ROLLBACK;")

    def waiting(self, condition="true"):
        return backends(self.cluster, f"wait_event_type = 'Lock' AND {condition}")

    def send(self, api, *request, **query):
        """As Api.send, but returns only once the request has been answered or waits for a lock."""
        before = self.waiting()
        connection = api.send(*request, **query)
        wait_for(
            lambda: select.select([connection.sock], [], [], 0)[0] or self.waiting() > before,
            f"{request[:2]} to get as far as it can",
        )
        return connection
