"""The server prepares a statement at its first use, which for some comes only in rare trouble."""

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
