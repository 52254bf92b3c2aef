"""Checks kp on an NVIDIA GPU. The status is 1 if a check fails, and 77 with no GPU."""

import argparse
import ctypes
import resource
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import programs
import timing
from runs import PACK, UNPACKED, Failure, shorten
from verdicts import Check

# Each with its limit in seconds. Together they stay under ten minutes.
CHECKS = {
    "record": (programs.record, 45),
    "fenced": (timing.fenced, 25),
    "device": (timing.device, 55),
    "capture": (timing.capture, 35),
    "cost": (timing.cost, 90),
    "tracks": (timing.tracks, 15),
    "copies": (timing.copies, 20),
    "particles": (programs.particles, 95),
    "ncu": (programs.ncu, 70),
    "survival": (programs.survival, 110),
}
SUMMARY_CHARACTERS = 9_000
ARCHIVE_BYTES = 15 << 20
NO_DEVICE = 77


def describe_card() -> str:
    """This also keeps the driver loaded, so that each program starts sooner."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise Failure(str(error)) from None
    name, version = ctypes.create_string_buffer(256), ctypes.c_int()
    if status := driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0):
        raise Failure(f"the CUDA driver gives error {status}")
    driver.cuDriverGetVersion(ctypes.byref(version))
    files = Path("/proc/self/maps").read_text().split()
    library = next((Path(file).name for file in files if "/libcuda.so" in file), "")
    cuda = f"{version.value // 1000}.{version.value % 1000 // 10}"
    return f"{name.value.decode()}, driver {library} for CUDA {cuda}"


def fit(lines: list[str], room: int) -> str:
    """Shortens the longest lines until all fit."""
    width = room
    while len(text := "\n".join(shorten(line, width) for line in lines)) > room:
        if (width := width * 9 // 10) < 10:
            return text[:room]
    return text


def archive(files: Path, target: Path) -> int:
    """Packs the smallest files first, and returns how many did not fit."""
    paths = [path for path in files.rglob("*") if path.is_file()]
    left_out = 0
    with target.open("wb") as raw, tarfile.open(fileobj=raw, mode="w:gz") as tar:
        for path in sorted(paths, key=lambda path: path.stat().st_size):
            if raw.tell() + path.stat().st_size < ARCHIVE_BYTES:
                tar.add(path, path.relative_to(files))
            else:
                left_out += 1
    return left_out


def run_checks(names: list[str], out: Path, files: Path, program: Path | None) -> bool:
    failed = []
    room = SUMMARY_CHARACTERS
    with (out / "log.txt").open("w") as log:
        for done, name in enumerate(names):
            function, seconds = CHECKS[name]
            start = time.monotonic()
            check = Check(log, files / name, start + seconds, program)
            check.write(f"\n======== {name}")
            with check.part(name):
                function(check)
            passed = check.parts and not any(part.faults for part in check.parts)
            failed += [] if passed else [name]
            took = time.monotonic() - start
            lines = [f"{name}: {'PASS' if passed else 'FAIL'} in {took:.0f} s"]
            lines += [f"  {part}" for part in check.parts]
            text = fit(lines, room - 650 * (len(names) - done - 1))
            room -= len(text) + 1
            print(text, flush=True)
    print(f"Failed: {' '.join(failed)}" if failed else "Every check passed.")
    return not failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checks", nargs="*", help=f"some of: {' '.join(CHECKS)}; by default all")
    add("--out", type=Path, default="gpu-results", help="the folder for the results")
    add("--host-program", type=Path, help="rehearse on a host build of workloads.cpp")
    args = parser.parse_args()
    if unknown := [name for name in args.checks if name not in CHECKS]:
        parser.error(f"no check is named {unknown[0]}; there are: {' '.join(CHECKS)}")
    program = args.host_program and args.host_program.resolve()
    try:
        card = "A rehearsal with no GPU" if program else describe_card()
    except Failure as failure:
        print(f"no device: {failure}")
        return NO_DEVICE
    print(f"{card}; {' and '.join(timing.CUPTIS)}", flush=True)

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    args.out.mkdir(parents=True, exist_ok=True)
    names = [name for name in CHECKS if name in (args.checks or CHECKS)]
    subprocess.run(["tar", "-xf", PACK / "kp.tar.gz", "-C", UNPACKED], check=True)
    files = UNPACKED / "files"
    try:
        return 0 if run_checks(names, args.out, files, program) else 1
    finally:
        if left_out := archive(files, args.out / "files.tar.gz"):
            print(f"{left_out} files were too large for files.tar.gz.")


if __name__ == "__main__":
    sys.exit(main())
