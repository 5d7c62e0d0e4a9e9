"""Requests to a port on loopback: one by one, or as a load from bench-requests."""

import json
import tempfile
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from .settings import Settings
from .system import run

Json = dict[str, Any]


@dataclass
class Load:
    seconds: float
    succeeded: int
    refused: int  # With 429 or 503, and Retry-After.
    failed: int
    median: float
    p99: float
    slowest: float
    refusal_median: float

    @property
    def rate(self) -> float:
        return self.succeeded / self.seconds


@dataclass
class Endpoint:
    settings: Settings
    port: int
    headers: dict[str, str]

    def request(self, method: str, path: str, body: object = None) -> bytes:
        connection = HTTPConnection("127.0.0.1", self.port)
        try:
            text = None if body is None else json.dumps(body)
            headers = self.headers | ({"Content-Type": "application/json"} if text else {})
            connection.request(method, path, text, headers)
            reply = connection.getresponse()
            if reply.status >= 400:
                raise ConnectionError(f"{method} {path}: {reply.status} {reply.read()!r}")
            return reply.read()
        finally:
            connection.close()

    def get(self, path: str) -> Any:
        return json.loads(self.request("GET", path))

    def post(self, path: str, body: object = None) -> Any:
        return json.loads(self.request("POST", path, body))

    def load(
        self,
        paths: str | list[str],
        body: object = None,
        *,
        clients: int = 1,
        count: int | None = None,
        seconds: float | None = None,
        expect: str | None = None,
        strict: bool = True,
    ) -> Load:
        """A POST if it has a body. With `strict`, every request must succeed."""
        flags = {"port": self.port, "clients": clients, "count": count, "for": seconds}
        words = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        words += [f"--header={name}: {value}" for name, value in self.headers.items()]
        words += [f"--expect={expect}"] if expect else []
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "paths").write_text(paths if isinstance(paths, str) else "\n".join(paths))
            if body is not None:
                Path(folder, "body").write_text(json.dumps(body))
                words += ["--method=POST", "--body=body"]
            output = run(self.settings.tool("requests"), "--paths=paths", *words, cwd=folder)
        load = Load(**json.loads(output))
        if strict and (load.failed or load.refused):
            raise RuntimeError(f"Not every request to {paths[:60]} succeeded: {load}")
        return load
