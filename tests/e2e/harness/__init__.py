"""Real servers, workers and PostgreSQL for tests, on loopback. The fixtures are in conftest.py."""

from .api import Api, Reply, items_of, metrics_of, pages_of, receive, warning_codes
from .archives import tar_of, zip_of
from .cluster import Cluster, Server, Worker
from .postgres import Postgres
from .processes import BUILD, ROOT, Process, installed_programs, is_alive, wait_for

__all__ = [
    "BUILD",
    "ROOT",
    "Api",
    "Cluster",
    "Postgres",
    "Process",
    "Reply",
    "Server",
    "Worker",
    "installed_programs",
    "is_alive",
    "items_of",
    "metrics_of",
    "pages_of",
    "receive",
    "tar_of",
    "wait_for",
    "warning_codes",
    "zip_of",
]
