"""`nsys_as_play.py FILE N` prints the Nth process of an Nsight export for cupti/player.c."""

import sqlite3
import sys
from pathlib import Path

COPY_KINDS = {1: "to-device", 2: "to-host", 8: "on-device", 10: "peer"}

database = sqlite3.connect(f"{Path(sys.argv[1]).resolve().as_uri()}?mode=ro", uri=True)
database.row_factory = sqlite3.Row
tables = {row[0] for row in database.execute("select name from sqlite_master")}
strings = dict(map(tuple, database.execute("select id, value from StringIds")))


def rows(table: str) -> list[sqlite3.Row]:
    return list(database.execute(f"select * from {table}")) if table in tables else []


work = [
    (kind, row)
    for kind in ("kernel", "memcpy", "memset")
    for row in rows(f"CUPTI_ACTIVITY_KIND_{kind.upper()}")
]
process = sorted({row["globalPid"] >> 24 for _, row in work})[int(sys.argv[2])]
work = [(kind, row) for kind, row in work if row["globalPid"] >> 24 == process]

# By thread and time. The threads are played one after another.
steps = []
for row in rows("NVTX_EVENTS"):
    if row["eventType"] in (59, 60) and row["end"]:
        name = row["text"] or strings[row["textId"]]
        steps.append((row["globalTid"], row["start"], -row["end"], f"push\t{name}"))
        steps.append((row["globalTid"], row["end"], -row["start"], "pop"))
correlations = {row["correlationId"] for _, row in work}
for row in rows("CUPTI_ACTIVITY_KIND_RUNTIME"):
    if row["correlationId"] in correlations:
        function = strings[row["nameId"]].split("_v")[0]
        call = f"call\t{function}\t{row['correlationId']}"
        steps.append((row["globalTid"], row["start"], 0, call))
for thread, _, _, step in sorted(steps):
    if thread >> 24 == process:
        print(step)

for kind, row in sorted(work, key=lambda each: each[1]["end"]):
    print(
        "record",
        COPY_KINDS[row["copyKind"]] if kind == "memcpy" else kind,
        row["correlationId"],
        row["streamId"],
        row["start"],
        row["end"] - row["start"],
        0 if kind == "kernel" else row["bytes"],
        0,
        strings[row["shortName"]] if kind == "kernel" else "",
        sep="\t",
    )
