"""The CLI on replies that are hard to read: odd results, short pages, and omitted entries."""

import json
import os
import re
import shlex

import pytest
from cli_tools import Proxy, ok, on_terminal, refused

HUGE = "18446744073709551615"
STORABLE = [
    f'{{"seed":{HUGE}}}',
    f"-{'9' * 300}",
    "[0.1234567890123456789012345,1.10,1E5,1e-999,-0,-0.0,9007199254740993]",
    f'{{"text":"\\\\u0000 \\"result\\":1.0","result":{{"progress":{HUGE}}}}}',
    "[" * 2048 + "]" * 2048,
]


@pytest.fixture
def cli(shared_cluster):
    return shared_cluster.cli


def writes(text, file="RESULT"):
    return f"printf %s {shlex.quote(text)} > $JOBSUBMIT_{file}_FILE"


def compact(text):
    return re.sub(r"\n *|(?<=\":) (?=[-\d\[{\"])", "", text)


@pytest.mark.parametrize("stored", STORABLE, ids=range(len(STORABLE)))
def test_every_command_reads_what_a_job_stored_digit_for_digit(cli, stored):
    name = f"odd-{STORABLE.index(stored)}"
    done = cli("run", "-n", name, "--", f"{writes(stored)}; {writes(stored, 'PROGRESS')}")
    assert done.returncode == 0, done.stderr
    for shown in done.stderr, cli("wait", name).stderr, ok(cli("status", name)):
        assert stored[:400] in shown
    for words in ["status", name], ["wait", name], ["list", "--name", name]:
        shown = compact(ok(cli(*words, "--json")))
        assert f'"progress":{stored},' in shown and f'"result":{stored},' in shown
    assert name in ok(cli("list"))


@pytest.mark.parametrize("written", ["1e999", '"\\u0000"', '"\\ud800"', "[" * 2049 + "]" * 2049])
def test_what_cannot_be_stored_fails_only_its_own_job(cli, written):
    done = cli("run", "--", writes(written))
    assert done.returncode == 125 and "result is not JSON" in done.stderr
    assert "result is not JSON" in ok(cli("list", "--limit", 1))


def test_a_nul_that_a_worker_reported_is_read_and_a_terminal_gets_only_ascii(shared_cluster, cli):
    ok(cli("run", "-n", "nul", "--", writes('"replace me"')))
    stored = '["a\\u0000\u009bb"]'
    shared_cluster.sql(f"UPDATE runs SET result = '{stored}' WHERE result = '\"replace me\"'")
    shown = on_terminal(shared_cluster, "status", "--json", "nul")
    assert shown.isascii() and json.loads(shown)["result"] == json.loads(stored)
    assert '["a\\u0000\\x9bb"]' in ok(cli("status", "nul"))


def test_a_sweep_shows_and_sorts_huge_numbers_and_takes_the_later_of_equal_keys(cli):
    seeds = [HUGE, "7", "18446744073709551614", f"-{HUGE}"]
    line = 'echo "{\\"seed\\": 0, \\"seed\\": $S, \\"loss\\": 0.12345678901234567890}"'
    sweep = ["--sweep", "S=" + ",".join(seeds)]
    ok(cli("run", "-n", "seeds", *sweep, "--", f"{line} > $JOBSUBMIT_RESULT_FILE"))
    table = ok(cli("status", "--sort", "seed", "seeds")).partition("TRIAL")[2]
    rows = [row.split()[3:5] for row in table.splitlines()[1:]]
    assert rows == [[seed, "0.123457"] for seed in sorted(seeds, key=int)]
    assert f"seed={HUGE} " in ok(cli("list", "--parent", "seeds"))


def test_a_short_page_is_not_taken_for_the_last(shared_cluster, cli):
    api = shared_cluster.api
    line = "touch $JOBSUBMIT_OUTPUT_DIR/{a,b}"
    sweep = api.run(line, name="paged", sweep={"count": 17})
    ids = sorted(trial["id"] for trial in api.jobs(parent=sweep["id"]))
    shared = max(map(os.path.commonprefix, zip(ids, ids[1:], strict=False)), key=len)
    with Proxy(api.url) as proxy:
        proxy.page_size = 1

        def paged(*words):
            return cli(*words, env={"JOBSUBMIT_URL": proxy.url})

        assert len(json.loads(ok(paged("list", "--json", "--parent", "paged")))["jobs"]) == 17
        assert len(json.loads(ok(paged("status", "--json", "--all", "paged")))["trials"]) == 17
        assert "a, b (" in ok(paged("status", "paged/3"))
        assert "Several jobs' ids start with" in refused(paged("status", shared), 1)
        assert ok(paged("__complete", "status", "")).count("\n") >= 18


def test_hung_jobs_that_are_not_listed_are_counted(shared_cluster, cli):
    hung = {"id": "1" * 32, "name": "stuck", "owner": "ada", "warnings": ["a_newer_code"]}
    with Proxy(shared_cluster.api.url) as proxy:
        env = {"JOBSUBMIT_URL": proxy.url}
        proxy.replies["/cluster"] = {"hung": [hung]}
        assert ok(cli("cluster", env=env)).endswith("a_newer_code\n")
        proxy.replies["/cluster"]["hung_omitted"] = 42
        assert ok(cli("cluster", env=env)).endswith("a_newer_code\n  and 42 more\n")
        assert "42 more jobs are stuck" in cli("doctor", env=env).stdout


def test_what_is_not_found_points_to_a_command_and_not_to_a_route(cli):
    nobody = "00000000-0000-4000-8000-000000000000"
    for words, expected in [
        (["status", nobody], f"no job {nobody}; `jobsubmit list` lists yours, with their ids."),
        (["submit", "--after", nobody, "--", "true"], "to come after; `jobsubmit list` lists"),
        (["nodes", "a;b"], "There is no node a;b; `jobsubmit nodes` lists them."),
        (["submit", "--queue", "q", "--", "true"], "no queue q; `jobsubmit queue list` lists"),
        (["token", "revoke", "t"], "There is no token t; `jobsubmit token list` lists their ids."),
    ]:
        assert expected in refused(cli(*words), 1)
