"""Holds every reply that a test receives against openapi.yaml."""

import functools
import json
import re

import yaml
from jsonschema import Draft202012Validator

from .processes import ROOT

DOCUMENT = yaml.load((ROOT / "openapi.yaml").read_text(), yaml.CSafeLoader)
PROBLEM = {"$ref": "#/components/responses/Problem"}


def strict(node):
    """Resolves references and closes objects: clients must tolerate new keys, but we must not send
    one that is not described."""
    if isinstance(node, list):
        return [strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return strict(functools.reduce(dict.get, node["$ref"].split("/")[1:], DOCUMENT))
    closed = {"additionalProperties": False} if "properties" in node else {}
    return {**closed, **{key: strict(value) for key, value in node.items()}}


OPERATIONS = {
    (method.upper(), path): operation
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}


def route_of(method, path):
    """The described route that serves it, or None. A literal segment goes before a parameter."""
    for key in sorted(OPERATIONS, key=lambda key: key[1].count("{")):
        pattern = re.sub(r"\{\w+\}", "[^/]+", key[1].replace("{path}", ".+"))
        if key[0] == method and re.fullmatch(pattern, path.partition("?")[0]):
            return key
    return None


@functools.cache
def described_reply(route, status):
    responses = OPERATIONS[route]["responses"] if route else {"4XX": PROBLEM, "5XX": PROBLEM}
    response = responses.get(str(status)) or responses.get(f"{status // 100}XX")
    assert response, f"openapi.yaml has no {status} for {route}"
    return strict(response)


def check_reply(method, path, reply):
    if path.startswith("/api/") and not route_of(method, path):
        method, path = "GET", "/api/version"  # For the form of its errors.
    response = described_reply(route_of(method, path), reply.status)
    for name, header in response.get("headers", {}).items():
        assert name in reply.headers or not header.get("required"), f"{path} lacks {name}"
    assert reply.status not in (429, 503) or "Retry-After" in reply.headers
    if method == "HEAD" or "content" not in response:
        assert not reply.body
        return
    media_type = reply.headers.get_content_type()
    assert media_type in response["content"], f"{path} answered {media_type}: {reply.text[:200]}"
    if media_type.endswith("json"):
        schema = response["content"][media_type]["schema"]
        Draft202012Validator(schema).validate(json.loads(reply.body))
