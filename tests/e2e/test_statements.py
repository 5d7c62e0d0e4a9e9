"""The server prepares a statement at its first use, which for some comes only in rare trouble."""

import itertools
import re

from harness import ROOT

PREPARABLE = ("SELECT", "INSERT", "UPDATE", "DELETE", "WITH", "(")


def test_postgresql_accepts_every_statement(cluster):
    cluster.start_server()
    routines = cluster.sql(
        "SELECT pronamespace::regnamespace FROM pg_proc WHERE proname = 'job_view'"
    )
    script = [f"SET search_path = public, {routines};"]
    for path in (ROOT / "store/sql").glob("*/*.sql"):
        lines = [line for line in path.read_text().splitlines() if not line.startswith("--")]
        if lines[0].startswith(PREPARABLE) and not path.stem.startswith("migration_"):
            script += [f'PREPARE "{path.stem}" AS', *lines, ";"]
    script.append("SELECT name FROM pg_prepared_statements;")
    prepared = cluster.postgres.tool(
        "psql", cluster.database, "-XAtq", "-vON_ERROR_STOP=1", input="\n".join(script).encode()
    )
    assert b"claim_webhooks" in prepared.split()


def test_the_architecture_shows_the_table_of_transitions(cluster):
    cluster.start_server()
    routines = cluster.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'jobsubmit%'")
    stored = cluster.sql(f"""
        SELECT CASE WHEN is_sweep THEN 'sweep' ELSE 'job' END,
               concat(state, ' (' || nullif(stop_reason, '') || ')'), event,
               concat(new_state, ' (' || new_stop_reason || ')'),
               array_to_string(recorded_as, ' and '),
               CASE WHEN cancels_descendants THEN 'yes' END
        FROM {routines}.transitions""")
    shown = set()
    for line in (ROOT / "docs/architecture.md").read_text().splitlines():
        if line.startswith(("| job |", "| sweep |")):
            cells = [cell.strip().split(", ") for cell in line.strip("|").split("|")]
            shown.update("|".join(row) for row in itertools.product(*cells))
    assert shown == set(stored.splitlines())


def test_every_refusal_has_its_words():
    routines = "".join(path.read_text() for path in (ROOT / "store/routines").glob("*.sql"))
    raised = set(re.findall(r"refuse\('(\w+)'[,)]", routines))
    composed = {"patch_not_live", "patch_not_queued", "queue_full", "owner_full", "share_key_full"}
    worded = re.findall(r'{"(\w+)", ERROR_', (ROOT / "store/refusals.c").read_text())
    assert raised | composed == set(worded)
