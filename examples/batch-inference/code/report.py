"""Joins the shards' predictions in the tickets' order, and counts each team's."""

import csv
import json
import os
import sys
from collections import Counter
from pathlib import Path


def main() -> None:
    data, shards = map(Path, sys.argv[1:])
    lines = (
        line
        for path in shards.glob("*/predictions.jsonl")
        for line in path.read_text().splitlines()
    )
    predictions = {prediction["id"]: prediction for prediction in map(json.loads, lines)}
    with (data / "tickets.csv").open(newline="", encoding="utf-8-sig") as file:
        # A ticket that no shard covered raises here, rather than go missing.
        rows = [ticket | predictions[ticket["id"]] for ticket in csv.DictReader(file)]

    path = Path(os.environ["JOBSUBMIT_OUTPUT_DIR"], "predictions.csv")
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    counts = Counter(row["team"] for row in rows)
    Path(os.environ["JOBSUBMIT_RESULT_FILE"]).write_text(json.dumps(counts))
    for row in rows[:3]:
        print(f"{row['team']:10}{row['text']}")


if __name__ == "__main__":
    main()
