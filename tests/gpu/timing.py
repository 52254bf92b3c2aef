"""The checks of times: against CUDA's events, and of what timing costs."""

import re

from runs import PACK, Env, Run, tools
from verdicts import Check, Part

CUPTIS = {"CUPTI 13.0": 13, "CUPTI 12.9": 12}
FENCES: Env = {"KP_DEVICE_TIMES": 0}
STACK = tools("space_time_stack")
BUT_THE_LONG_KERNEL: Env = {"KP_EXCLUDE": "long"}
COPIES = {
    "up": r'"device"="host" \(CudaHostPinned->Cuda\)',
    "down": r'"host"="device" \(Cuda->CudaHostPinned\)',
}


def device_times(major: int = 13) -> Env:
    cupti = PACK / f"cuda{major}" / f"libcupti.so.{major}"
    return {"KP_DEVICE_TIMES": 1, "KP_CUPTI_LIBRARY": cupti}


def recorder(major: int) -> Env:
    return {"KOKKOS_TOOLS_LIBS": PACK / f"cuda{major}" / "librecorder.so"}


MODES = {
    "fences": (FENCES, "seconds"),
    "device times": (device_times(), "device_seconds"),
}


def fenced(check: Check) -> None:
    for tool in ("kernel_timer", "space_time_stack"):
        with check.part(f"{tool} against events") as part:
            env = tools("kernel_filter", tool) | BUT_THE_LONG_KERNEL | FENCES
            run = check.run(check.workload("timing"), env)
            profile, events = run.profile(), run.measured()
            for name in ("alone", "after-long"):
                part.agree(name, profile.total("seconds", name), events[name])


def require_no_fence(part: Part, run: Run, names: list[str]) -> None:
    """A launch that waited would take as long as its work."""
    measured = run.measured()
    shares = {name: measured[f"{name} on the host"] / measured[name] for name in names}
    slowest = max(names, key=shares.__getitem__)
    figure = f"slowest launch {shares[slowest]:.1%} of its work ({slowest})"
    part.judge(shares[slowest] < 0.2, figure)


def compare_everything(part: Part, run: Run) -> None:
    profile, events = run.with_device_times().profile(), run.measured()
    queued = ["alone", "left", "right", "graph", "plain"]
    rows = {name: name for name in queued + ["after-long", "reduction"]} | COPIES
    rows |= {name: name for name in ("1kB-functor", "40kB-functor", "fill", "memset")}
    for name, row in rows.items():
        part.agree(name, profile.total("device_seconds", row), events[name])
    require_no_fence(part, run, queued + ["down"])
    part.require(profile.has(".*GraphNode.*"), "no row for the graph's kernels")
    part.require(profile.has(".*plain_cuda_kernel.*"), "no row for the plain kernel")


def device(check: Check) -> None:
    for cupti, major in CUPTIS.items():
        for runtime in ("shared", "static"):
            with check.part(f"{cupti}, {runtime} runtime") as part:
                workload = check.workload("everything-timed", runtime)
                run = check.run(workload, STACK | device_times(major))
                run.kp("report", "--view", "overview,top-down")
                compare_everything(part, run)
    with check.part("CUPTI found by kp, timer behind the filter") as part:
        env = tools("kernel_filter", "kernel_timer") | BUT_THE_LONG_KERNEL
        run = check.run(check.workload("timing"), env | {"KP_DEVICE_TIMES": 1})
        profile, events = run.with_device_times().profile(), run.measured()
        for name in ("alone", "after-long"):
            part.agree(name, profile.total("device_seconds", name), events[name])
        require_no_fence(part, run, ["alone", "after-long"])
        part.require(not profile.has("long|.*Spin.*"), "the filtered kernel has a row")


def capture(check: Check) -> None:
    # Without CUPTI, nothing tells of a capture on a non-blocking stream.
    for stream, modes in {"blocking": MODES, "non-blocking": ["device times"]}.items():
        for mode in modes:
            env, column = MODES[mode]
            with check.part(f"{stream} stream, {mode}") as part:
                run = check.run(check.workload(f"{stream}-capture"), STACK | env)
                profile, events = run.with_device_times().profile(), run.measured()
                for name in ("replay", "after-capture"):
                    part.agree(name, profile.total(column, name), events[name])


def cost(check: Check) -> None:
    setups = {
        "no tool": {},
        "fences": STACK | FENCES,
        "device times": STACK | device_times(),
        "sampler": tools("kokkos_sampler", "space_time_stack") | FENCES,
        "device times, CUPTI 12.9": STACK | device_times(12),
        "CUPTI 13.0 with no kp": recorder(13),
        "launch times": STACK | FENCES | {"KOKKOS_TOOLS_GLOBALFENCES": 0},
    }
    runs: dict[str, list[Run]] = {name: [] for name in setups}
    for done in range(4):
        for name, env in setups.items():
            if len(runs[name]) == done:
                with check.part(f"{name}, run {done + 1}"):
                    run = check.run(check.workload("short-kernels"), env)
                    runs[name].append(run.with_device_times())

    def microseconds(name: str, kernel: str = "short") -> float:
        samples = [run.measured() for run in runs[name]]
        return min(each[kernel] / each["kernels"] for each in samples) * 1e6

    def added(name: str) -> float:
        return microseconds(name) - microseconds("no tool")

    for name in filter(runs.get, setups):
        with check.part(name) as part:
            part.show(f"{microseconds(name):.2f} us a 5 us kernel ({added(name):+.2f})")
            part.show(f"{microseconds(name, 'empty'):.2f} us an empty one")
    with check.part("what device times add, over what fences add") as part:
        ratio = added("device times") / added("fences")
        part.judge(ratio <= 0.25, f"{ratio:.3f} (target 0.25)")
        run = runs["device times"][0]
        total = run.profile().total("device_seconds", "short")
        each = total / run.measured()["kernels"] * 1e6
        part.judge(
            4.9 <= each <= microseconds("device times"), f"kp gives {each:.2f} us"
        )


def tracks(check: Check) -> None:
    with check.part("two instances in the Chrome trace") as part:
        env = tools("perfetto_connector", "chrome_tracing") | device_times()
        run = check.run(check.workload("two-streams"), env).with_device_times()
        part.require(list(run.folder.glob("*.pftrace")), "no Perfetto trace")
        work = [each for each in run.slices() if "stream" in each["track"]]
        left, right = ([e for e in work if e["name"] == n] for n in ("left", "right"))
        part.judge(len(left) == len(right) == 5, f"{len(left)} and {len(right)} slices")
        names = sorted({each["track"] for each in left + right})
        part.judge(len(names) == 2, f"tracks {names}")
        overlap = sum(
            max(0, min(a["ts"] + a["dur"], b["ts"] + b["dur"]) - max(a["ts"], b["ts"]))
            for a in left
            for b in right
        )
        share = overlap / sum(each["dur"] for each in left)
        part.judge(share > 0.9, f"{share:.1%} overlap")


def reported_bandwidth(report: str, copy: str) -> float:
    """Bytes a second, from this copy's line of `kp report`."""
    line = re.search(f".*{copy}.*", report)[0]
    number, prefix, binary = re.search(r"([\d.]+) ([KMGT])(i?)B/s", line).groups()
    return float(number) * (1024 if binary else 1000) ** ("KMGT".index(prefix) + 1)


def copies(check: Check) -> None:
    for mode, (env, column) in MODES.items():
        with check.part(mode) as part:
            run = check.run(check.workload("copies"), STACK | env).with_device_times()
            profile, events = run.profile(), run.measured()
            report = run.kp("report", "--view", "memory,copies", "--width", "0")
            held = re.search(r"(?s)\bCuda memory.*?256 MiB[^\n]* device\n", report)
            part.require(held, "the report lacks the Cuda allocation")
            moved = 5 * events["bytes"]
            for name, row in COPIES.items():
                part.require(profile.total("bytes", row) == moved, f"{name}'s bytes")
                part.agree(name, profile.total(column, row), events[name])
                reported, true = reported_bandwidth(report, row), moved / events[name]
                part.agree(f"{reported / 1e9:.1f} GB/s", reported, true, within=0.03)
