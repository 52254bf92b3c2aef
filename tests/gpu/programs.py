"""The checks that programs and other profilers still work, and the recording."""

import csv
import os
import re
import shutil
import sys
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runs import KP, PACK, UNPACKED, Env, Failure, Run, shorten, tools
from timing import (
    CUPTIS,
    FENCES,
    MODES,
    STACK,
    device_times,
    recorder,
)
from verdicts import Check, Part


def answer(run: Run) -> dict[str, float]:
    contacts = re.search(r"(\d+) contacts", run.stdout)[1]
    return {"contacts": int(contacts), "height": run.measured()["height"]}


def require_same_answer(part: Part, run: Run, bare: list[Run]) -> None:
    """Exactly, unless the program's answer varies by itself."""
    answers = [answer(each) for each in bare]
    exact = all(each == answers[0] for each in answers)
    for name, value in answer(run).items():
        part.agree(name, value, answers[0][name], within=0 if exact else 0.02)
    part.show(f"{'exactly' if exact else 'within 2%'}, {run.seconds:.1f} s")


def particles_with(check: Check, graphs: str, dem: list[object], paths: Env) -> None:
    bare = []
    with check.part(f"{graphs}, no tool") as part:
        for _ in range(2):
            bare.append(check.run(dem, paths))
            part.show(f"{list(answer(bare[-1]).values())} in {bare[-1].seconds:.1f} s")
    kp_run = [KP, "run", "--", *dem]
    setups = {
        "device times": (kp_run, device_times()),
        "fences": (kp_run, FENCES),
        "plain kp run": (kp_run, {}),
        "plain timer": (dem, tools("kernel_timer")),
    }
    for name, (command, env) in setups.items() if bare else []:
        with check.part(f"{graphs}, {name}") as part:
            run = check.run(command, paths | env)
            require_same_answer(part, run, bare)
            run.with_device_times().kp("report", "--view", "all", "--top", "15")
            if name == "device times":
                profile = run.profile()
                busy = profile.total("device_seconds", "dem::.*")
                part.judge(busy > 0, "regions have device times")
                unnamed = profile.has(".*cuda_parallel_launch.*")
                part.require(not unnamed, "a Kokkos kernel has lost its label")


def particles(check: Check) -> None:
    zipfile.ZipFile(PACK / "dem.whl").extractall(UNPACKED / "dem")
    libraries = [str(PACK / "cuda13"), os.environ.get("LD_LIBRARY_PATH")]
    paths: Env = {"LD_LIBRARY_PATH": ":".join(filter(None, libraries))}
    if not check.host_program:
        paths["PYTHONPATH"] = UNPACKED / "dem"
    dem = [sys.executable, PACK / "dem.py", "--height"]
    particles_with(check, "graphs", dem, paths)
    particles_with(check, "no graphs", [*dem, "--no-graphs"], paths)


def under_ncu(check: Check, options: str, runtime: str, env: Env) -> tuple[Run, list]:
    """The run, and a row for each kernel that ncu profiled."""
    places = [os.environ["PATH"], "/usr/local/cuda/bin"]
    places += map(str, Path("/opt/nvidia/nsight-compute").glob("*"))
    program = shutil.which("ncu", path=":".join(places))
    if not program:
        raise Failure("ncu is not on PATH")
    metric = "gpu__time_duration.sum"
    options += f" --csv --metrics {metric} --clock-control none"
    workload = check.workload("labels", runtime)
    run = check.run([program, *options.split(), *workload], env)
    lines = run.stdout.splitlines()
    table = [line for line in lines if line.startswith('"ID"') or metric in line]
    return run, list(csv.DictReader(table))


def ncu(check: Check) -> None:
    with check.part("labels as kernel names") as part:
        env = tools("nvtx_connector") | FENCES
        _, rows = under_ncu(check, "--nvtx --print-nvtx-rename kernel", "shared", env)
        for label, calls in {"chosen": 2, "unwanted": 3}.items():
            count = sum(label in row["Kernel Name"] for row in rows)
            part.judge(count == calls, f"{count} of {calls} {label}")
    for runtime in ("shared", "static"):
        with check.part(f"focused, {runtime} runtime") as part:
            env = tools("kernel_filter", "nvtx_focused") | {"KP_INCLUDE": "chosen"}
            options = "--nvtx --profile-from-start off"
            _, rows = under_ncu(check, options, runtime, env | FENCES)
            chosen = sum("Marked" in row["Kernel Name"] for row in rows)
            figure = f"{chosen} of 2 chosen and {len(rows) - chosen} others"
            part.judge(chosen == len(rows) == 2, figure)
    with check.part("device times step aside") as part:
        run, rows = under_ncu(check, "", "shared", STACK | device_times())
        count = sum(bool(re.search("Marked|Spin", row["Kernel Name"])) for row in rows)
        part.judge(count == 5, f"ncu has {count} of 5 kernels")
        part.judge(len(run.refusals()) == 1, str(run.refusals()))
        part.require(run.profile().total("calls", "chosen") == 2, "kp lost kernels")


def every_tool() -> list[tuple[str, ...]]:
    found = {path.stem.removeprefix("libkp_") for path in KP.parent.glob("libkp_*.so")}
    names = sorted(found - {"device_times"})
    needs_another = ("kernel_filter", "kokkos_sampler")
    return [(n, "kernel_timer") if n in needs_another else (n,) for n in names]


def survive(check: Check, workload: str, mode: str, bare: Run) -> None:
    env, column = MODES[mode]

    def under(chain: tuple[str, ...]) -> Run:
        excluded = {"KP_EXCLUDE": "warm-up"} if "kernel_filter" in chain else {}
        return check.attempt(check.workload(workload), tools(*chain) | env | excluded)

    with check.part(f"{workload}, {mode}") as part, ThreadPoolExecutor(6) as pool:
        chains = every_tool()
        runs = {chain[0]: run for chain, run in zip(chains, pool.map(under, chains))}
        faults: dict[str, list[str]] = {}
        for name, run in runs.items():
            got = run.measured().get
            changed = {k: got(k) for k, v in bare.measured().items() if got(k) != v}
            if run.status != bare.status or changed:
                faults.setdefault(f"status {run.status} {changed}", []).append(name)
        for fault, names in faults.items():
            part.faults.append(f"{fault} under {len(names)}: {' '.join(names)}")
        part.show(f"{len(runs) - sum(map(len, faults.values()))} tools change nothing")
        profile = runs["space_time_stack"].with_device_times().profile()
        last = profile.total(column, "last")
        part.judge(last >= 0.99e-3, f"the last kernel has {last * 1e3:.2f} ms")


def survival(check: Check) -> None:
    for workload in ("forks", "no-finalize"):
        with check.part(f"{workload}, no tool") as part:
            bare = check.attempt(check.workload(workload), {})
            part.require(bare.status == 0, bare.ending())
            for name, status in bare.measured().items():
                if name.startswith("status") and status != 0:
                    part.show(f"{name} is {status:.0f}")
            for mode in MODES:
                survive(check, workload, mode, bare)


def record(check: Check) -> None:
    for cupti, major in CUPTIS.items():
        for runtime in ("shared", "static"):
            with check.part(f"{cupti}, {runtime} runtime") as part:
                workload = check.workload("mixed", runtime)
                run = check.run(workload, recorder(major) | {"RECORDING": "."})
                lines = (run.folder / "events.tsv").read_text().splitlines()
                events = [line.split("\t")[2:] for line in lines]
                counts = Counter(event[0] for event in events)
                called = {e[5] for e in events if e[0] == "callback"}
                strays = sum(e[0] == "record" and e[4] not in called for e in events)
                part.show(f"in {run.folder.name}")
                for kind in ("callback", "buffer", "record"):
                    part.judge(counts[kind], f"{counts[kind]} {kind}s")
                part.require(not strays, f"{strays} records with no callback")
                part.require(not counts["error"], shorten(run.stderr, 200))
