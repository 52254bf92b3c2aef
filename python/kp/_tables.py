"""`kp.read` and `kp.rows`, which ask `kp export`."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any, Iterable, Union

if TYPE_CHECKING:
    import pandas

_Path = Union[str, "os.PathLike[str]"]

_DTYPES = {
    "string": "string",
    "integer": "int64",
    "number": "float64",
    "boolean": "bool",
}
_DTYPES_WITH_GAPS = {**_DTYPES, "integer": "Int64", "boolean": "boolean"}
# From PREFIX/lib/pythonX.Y/site-packages/kp up to PREFIX.
_MAX_LEVELS = 4


class Error(Exception):
    """The table cannot be read. The message is that of the `kp` command."""


class Caveat(UserWarning):
    """What to know before trusting a table, such as that the run was killed."""


def read(
    path: _Path | Iterable[_Path],
    table: str = "time",
    *,
    run: str | int | None = None,
    tool: str | None = None,
    by_rank: bool = False,
) -> pandas.DataFrame:
    """A table of the runs in one or more files or folders, as a pandas frame.

    The arguments are those of `kp export`, whose `--help` lists the tables.
    """
    try:
        import pandas
    except ImportError as error:
        raise ImportError("kp.read needs pandas; install it, or use kp.rows") from error

    exported = _export(path, table, run, tool, by_rank)
    columns = {}
    for place, column in enumerate(exported["columns"]):
        cells = [row[place] for row in exported["rows"]]
        dtypes = _DTYPES_WITH_GAPS if None in cells else _DTYPES
        columns[column["name"]] = pandas.Series(cells, dtype=dtypes[column["type"]])
    return pandas.DataFrame(columns)


def rows(
    path: _Path | Iterable[_Path],
    table: str = "time",
    *,
    run: str | int | None = None,
    tool: str | None = None,
    by_rank: bool = False,
) -> list[dict[str, Any]]:
    """As `read`, with no pandas: a dict for each row, with None for what is not known."""
    exported = _export(path, table, run, tool, by_rank)
    names = [column["name"] for column in exported["columns"]]
    return [dict(zip(names, row)) for row in exported["rows"]]


def _export(
    path: _Path | Iterable[_Path],
    table: str,
    run: str | int | None,
    tool: str | None,
    by_rank: bool,
) -> Any:
    # Imported here, so that a driver which only has regions starts sooner.
    import json
    import subprocess

    paths = [path] if isinstance(path, (str, os.PathLike)) else list(path)
    if not paths:
        raise Error("the list of files and folders is empty")
    options = {"format": "json", "table": table, "run": run, "tool": tool}
    command = [_command(), "export", *(["--by-rank"] if by_rank else [])]
    command += [
        f"--{name}={value}" for name, value in options.items() if value is not None
    ]
    command += ["--", *(os.path.expanduser(path) for path in paths)]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    said = ("\n" + done.stderr.decode(errors="replace")).split("\nkp: ")
    messages = [message.strip() for message in said if message.strip()]
    if done.returncode != 0:
        raise Error("\n".join(messages) or f"kp ended with status {done.returncode}")
    for message in messages:
        warnings.warn(message, Caveat, stacklevel=3)
    return json.loads(done.stdout)


def _command() -> str:
    """The `kp` that was installed with this module. A notebook's PATH may lack it."""
    import shutil
    from pathlib import Path

    prefixes = list(Path(__file__).resolve().parent.parents)[:_MAX_LEVELS]
    folders = [str(prefix / "bin") for prefix in prefixes] + os.get_exec_path()
    found = shutil.which("kp", path=os.pathsep.join(folders))
    if not found:
        raise Error("the kp command is neither beside this module nor on PATH")
    return found
