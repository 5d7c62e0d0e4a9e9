"""How the dashboard is served. test_dashboard.py uses it in a browser."""

import re

import pytest
from harness import ROOT

pytestmark = pytest.mark.server

TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
FILES = [path for path in sorted((ROOT / "web").iterdir()) if path.suffix in TYPES]


def test_anyone_gets_every_file_under_a_strict_policy(shared_cluster):
    anyone = shared_cluster.api.with_token(None)
    for path in FILES:
        reply = anyone.get("/" if path.name == "index.html" else f"/web/{path.name}")
        assert (reply.status, reply.text) == (200, path.read_text())
        assert reply.headers.get_content_type() == TYPES[path.suffix]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Cache-Control"] == "no-cache"
        rules = reply.headers["Content-Security-Policy"].split("; ")
        assert dict(rule.split(" ", 1) for rule in rules) == {
            **dict.fromkeys(["script-src", "style-src", "img-src", "connect-src"], "'self'"),
            **dict.fromkeys(["default-src", "base-uri", "form-action"], "'none'"),
            **dict.fromkeys(["frame-ancestors", "trusted-types"], "'none'"),
            "require-trusted-types-for": "'script'",
        }


def test_every_file_that_it_names_is_its_own():
    pattern = r'from "\./([^"]+)"|(?:src|href)="(?!#)(?:web/)?([^"]+)"'
    named = {"".join(found) for path in FILES for found in re.findall(pattern, path.read_text())}
    assert named == {path.name for path in FILES} - {"index.html"}


@pytest.mark.parametrize("name", ["main", "main.css", "main.jsx", "deno.json", "..%2Fopenapi.yaml"])
def test_there_are_no_other_files(shared_cluster, name):
    shared_cluster.api.get(f"/web/{name}").expect(404)
