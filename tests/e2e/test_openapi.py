"""openapi.yaml against the server. The harness checks every reply of every other test as well."""

import json
import re

import pytest
from harness import ROOT, Reply
from harness.contract import DOCUMENT, OPERATIONS, check_reply, strict
from jsonschema import ValidationError
from openapi_spec_validator import validate


def served_routes():
    """{(method, path): its query parameters}, from the table that the server routes by."""
    source = (ROOT / "api/routes.c").read_text()
    macros = dict(re.findall(r"^#define (\w+) (.*)$", source, re.M))

    def words(text):
        parts = re.findall(r'"([^"]*)"|(\w+)', text)
        return {w for quoted, name in parts for w in quoted.split() or words(macros.get(name, ""))}

    rows = re.findall(r'\{"([A-Z]+)", +"([^"]+)",.*BODY_\w+, +(.*)\},', source)
    return {(method, path): words(query) for method, path, query in rows}


def test_the_document_is_valid():
    validate(DOCUMENT)


def test_it_describes_every_route_and_parameter_and_no_other():
    described = {
        route: {p["name"] for p in strict(operation.get("parameters", [])) if p["in"] == "query"}
        for route, operation in OPERATIONS.items()
    }
    described["GET", "/jobs"].add("metadata.")
    described["GET", "/jobs/count"].add("metadata.")
    described["POST", "/jobs/cancel"].add("metadata.")
    assert served_routes() == described


@pytest.mark.parametrize(
    ("prefix", "schema", "key"),
    [
        ("WAIT", "Waiting", "reason"),
        ("WARNING", "Warning", "code"),
        ("FAILURE", "Failure", "kind"),
        ("PROBLEM", "ServiceProblem", "code"),
    ],
)
def test_it_lists_every_code_and_the_manual_explains_it(prefix, schema, key):
    table = (ROOT / "common/job/codes.c").read_text()
    codes = re.findall(rf'\[{prefix}_\w+\] = {{(?:\.name = )?"(\w+)"', table)
    declared = re.findall(rf"^    {prefix}_\w+,", (ROOT / "common/job/codes.h").read_text(), re.M)
    assert len(codes) == len(declared) - 2  # Its NONE and its COUNT have no row.
    assert DOCUMENT["components"]["schemas"][schema]["properties"][key]["examples"] == codes
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [code for code in codes if f"`{code}`" not in manual] == []


def test_it_describes_every_field_of_the_spec():
    table = (ROOT / "common/job/spec/table.c").read_text()
    sections = {
        "JobRequest": r'{TOP_LEVEL, "(\w+)',
        "ResourcesRequest": r'{RESOURCE(?:\(|S, ")(\w+)',
        "RuntimeEnv": r'{(?:ENV\(|RUNTIME_ENV, ")(\w+)',
    }
    for schema, row in sections.items():
        described = DOCUMENT["components"]["schemas"][schema]["properties"]
        assert set(re.findall(row, table)) == set(described)


def test_the_server_serves_it_and_has_its_version(shared_cluster):
    anyone = shared_cluster.api.with_token(None)
    assert anyone.get("/openapi.yaml").text == (ROOT / "openapi.yaml").read_text()
    assert anyone.get("/version").expect(200)["version"] == DOCUMENT["info"]["version"]


def test_a_request_may_have_every_described_key(shared_cluster):
    api, schemas = shared_cluster.api, DOCUMENT["components"]["schemas"]
    spec = dict.fromkeys(schemas["JobRequest"]["properties"])
    spec["entrypoint"] = "true"
    spec["resources"] = dict.fromkeys(schemas["ResourcesRequest"]["properties"])
    spec["runtime_env"] = dict.fromkeys(schemas["RuntimeEnv"]["properties"])
    api.post("/jobs", spec, dry_run="true").expect(200)
    api.put("/queues/other", dict.fromkeys(schemas["QueueRequest"]["properties"])).expect(200)


@pytest.mark.parametrize("change", [{"undescribed": 1}, {"state": "paused"}, {"attempt": "1"}])
def test_a_reply_that_differs_is_noticed(shared_cluster, change):
    reply = shared_cluster.api.post("/jobs", {"entrypoint": "true"})
    changed = Reply(reply.status, reply.headers, json.dumps({**reply.json, **change}).encode())
    with pytest.raises(ValidationError):
        check_reply("POST", "/jobs", changed)
