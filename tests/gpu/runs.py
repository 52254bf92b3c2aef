"""Runs the pack's programs within a time limit, logs them, and reads what they leave."""

import csv
import io
import itertools
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

PACK = Path(__file__).resolve().parent
SCRATCH = tempfile.TemporaryDirectory(prefix="kp-gpu-")
UNPACKED = Path(SCRATCH.name)
KP = UNPACKED / "kp" / "kp"
SECONDS_FOR_A_COMMAND = 40
LOGGED_CHARACTERS = 40_000

Env = dict[str, object]


class Failure(Exception):
    """Ends one part of a check."""


def shorten(text: str, limit: int) -> str:
    half = max(limit // 2 - 3, 1)
    return text if len(text) <= limit else f"{text[:half]} ... {text[-half:]}"


def tools(*names: str) -> Env:
    paths = (str(KP.parent / f"libkp_{name}.so") for name in names)
    return {"KOKKOS_TOOLS_LIBS": ";".join(paths)}


@dataclass
class Runner:
    log: TextIO
    files: Path
    """Each command gets a new folder in this one."""
    deadline: float
    host_program: Path | None
    numbers = itertools.count(1)

    def workload(self, name: str, runtime: str = "shared") -> list[object]:
        return [self.host_program or PACK / f"workloads-{runtime}", name]

    def write(self, text: str) -> None:
        self.log.write(text + "\n")
        self.log.flush()

    def run(self, command: list[object], env: Env) -> "Run":
        """Runs a command that must succeed."""
        return self.attempt(command, env).succeeded()

    def attempt(self, command: list[object], env: Env) -> "Run":
        limit = min(SECONDS_FOR_A_COMMAND, self.deadline - time.monotonic())
        if limit <= 0:
            raise Failure("not run: this check's time is up")
        folder = self.files / f"{next(self.numbers):03}"
        folder.mkdir(parents=True)
        words = [str(word) for word in command]
        settings = {name: str(value) for name, value in env.items()}
        outer = os.environ.items()
        full = {k: v for k, v in outer if not k.startswith(("KP_", "KOKKOS"))}
        full |= settings | {"KP_OUTPUT_DIR": str(folder)}
        start = time.monotonic()
        # Files and not pipes, which a child that hangs would hold open.
        out, err = folder / "stdout.txt", folder / "stderr.txt"
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                words,
                cwd=folder,
                env=full,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                process_group=0,
            )
        status = None
        try:
            with suppress(subprocess.TimeoutExpired):
                status = process.wait(limit)
        finally:
            if status is None:
                os.killpg(process.pid, signal.SIGKILL)
        texts = [path.read_text(errors="replace") for path in (out, err)]
        run = Run(self, folder, status, time.monotonic() - start, *texts)
        line = shlex.join([*map("=".join, settings.items()), *words])
        self.write(
            f"\n$ {line}\n[{folder.relative_to(self.files.parent)}: {run.ending()}]\n"
            f"[stdout]\n{shorten(run.stdout, LOGGED_CHARACTERS)}"
            f"[stderr]\n{shorten(run.stderr, LOGGED_CHARACTERS)}"
        )
        # Kokkos would go on with no tool.
        if "Unable to load KokkosP library" in run.stderr:
            raise Failure(shorten(" ".join(run.stderr.split()), 300))
        return run


@dataclass
class Run:
    runner: Runner
    folder: Path
    status: int | None
    seconds: float
    stdout: str
    stderr: str

    def ending(self) -> str:
        how = "killed" if self.status is None else f"status {self.status}"
        return f"{how} after {self.seconds:.1f} s"

    def succeeded(self) -> "Run":
        if self.status != 0:
            lines = (self.stderr or self.stdout).splitlines()
            causes = [line for line in lines if "error" in line.lower()] or lines[-1:]
            raise Failure(f"{self.ending()}: {shorten(''.join(causes[:1]), 240)}")
        return self

    def measured(self) -> dict[str, float]:
        """The sums of the program's own `NAME = NUMBER` lines."""
        sums: Counter[str] = Counter()
        for name, value in re.findall(r"(?m)^([\w -]+) = (-?[\d.]+)$", self.stdout):
            sums[name] += float(value)
        return dict(sums)

    def refusals(self) -> list[str]:
        """The lines in which kp says that it has no device times."""
        lines = (self.stdout + self.stderr).splitlines()
        return [
            line
            for line in lines
            if re.match("KokkosP: .*no device times", line, re.IGNORECASE)
        ]

    def with_device_times(self) -> "Run":
        if self.refusals():
            raise Failure(self.refusals()[0])
        return self

    def kp(self, *arguments: str) -> str:
        return self.runner.run([KP, *arguments, self.folder], {}).stdout

    def profile(self, layout: str = "csv") -> "Profile":
        text = self.kp("export", "--format", layout)
        return Profile(list(csv.DictReader(io.StringIO(text))))

    def slices(self) -> list[dict]:
        """The slices of the Chrome trace, each with the name of its `track`."""
        [path] = self.folder.glob("*.trace.json")
        events = json.loads(path.read_text())
        named = (event for event in events if event.get("name") == "thread_name")
        tracks = {event["tid"]: event["args"]["name"] for event in named}
        whole = (event for event in events if event["ph"] == "X")
        return [event | {"track": tracks[event["tid"]]} for event in whole]


@dataclass
class Profile:
    rows: list[dict[str, str]]

    def total(self, column: str, name: str) -> float:
        """Adds up a column over the rows whose whole name matches a pattern."""
        rows = [row for row in self.rows if re.fullmatch(name, row["name"])]
        if not rows:
            raise Failure(f"the profile has no row {name}")
        if column not in rows[0]:
            raise Failure(f"the profile has no column {column}")
        return sum(float(row[column] or 0) for row in rows)

    def has(self, name: str) -> bool:
        return any(re.fullmatch(name, row["name"]) for row in self.rows)
