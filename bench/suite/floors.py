"""What the machine and PostgreSQL do bare, measured beside each figure of ours."""

import os
import re
import shutil

from .service import Service, postgres_program
from .settings import Settings
from .system import run, timed

# About as large as a job's row.
INSERT = "INSERT INTO bench.rows (body) VALUES (repeat('x', 300));"
READ = "\\set key random(1, 1000)\nSELECT body FROM bench.rows WHERE key = :key;"


def spawn_ms(settings: Settings, count: int, *words: object, **variables: str) -> float:
    program = shutil.which(str(words[0]))
    env = os.environ | variables
    return 1000 * float(run(settings.tool("spawn"), count, program, *words[1:], env=env))


def spawns_a_second(count: int) -> float:
    cores = len(os.sched_getaffinity(0))
    words = ["xargs", "-n", 1, "-P", cores, "sh", "-c", "true"]
    return count / timed(lambda: run(*words, input="x\n" * count))


def make_tables(service: Service) -> None:
    service.sql(
        "CREATE SCHEMA bench;"
        "CREATE TABLE bench.rows (key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text);"
        "INSERT INTO bench.rows (body) SELECT repeat('x', 300) FROM generate_series(1, 1000);"
        "CREATE TABLE bench.output (data bytea);"
        "ALTER TABLE bench.output ALTER data SET STORAGE EXTERNAL"
    )


def pgbench(service: Service, script: str) -> float:
    seconds = max(round(service.settings.seconds), 1)
    flags = ["-n", "-M", "prepared", "-c", 32, "-T", seconds, "-f", "-"]
    output = run(postgres_program("pgbench"), *flags, service.database, input=script)
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def copy_megabytes_a_second(service: Service, data: bytes) -> float:
    """In COPY's binary format and in rows of 1 MiB, uncompressed, which is its fastest."""
    file = service.folder.with_name("copy")
    with file.open("wb") as out:
        out.write(b"PGCOPY\n\xff\r\n\0" + bytes(8))
        for start in range(0, len(data), 1 << 20):
            piece = data[start : start + (1 << 20)]
            out.write(b"\0\1" + len(piece).to_bytes(4) + piece)
        out.write(b"\xff\xff")
    seconds = timed(lambda: service.sql(f"\\copy bench.output FROM '{file}' (FORMAT binary)"))
    return len(data) / 1e6 / seconds
