"""`kp.region`."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
from typing import Any, Callable, Generator, TypeVar, cast, overload

from . import _tools

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Process:
    """What a forked child must not inherit."""

    def __init__(self, tools: _tools.Tools | None) -> None:
        self.tools = tools
        self.may_get_tools = tools is None
        self.has_warned = False
        self.thread = _Thread()

    def look_again(self) -> _tools.Tools | None:
        """A driver may name its tools after its imports."""
        self.may_get_tools, self.tools = False, _tools.find()
        return self.tools

    def warn_of_overlap(self, outer: str, inner: str) -> None:
        # Not through `warnings`, which the program may have turned into errors.
        if not self.has_warned:
            self.has_warned = True
            with contextlib.suppress(Exception):
                sys.stderr.write(
                    f"KokkosP: warning: region {outer!r} ended around {inner!r}, which is cut"
                    " short. For a generator or a coroutine, use @kp.region on its function.\n"
                )


class _Thread(threading.local):
    def __init__(self) -> None:
        # Outermost first, each with what its push returned.
        self.open: list[tuple[Region, int]] = []


def _start_afresh() -> None:
    global _process
    _process = _Process(None)


_process = _Process(_tools.find())
os.register_at_fork(after_in_child=_start_afresh)


class Region:
    """A context manager and a decorator. It can be used again, and on any thread."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        process = _process
        tools = process.look_again() if process.may_get_tools else process.tools
        if tools:
            label = self.name.replace("\0", "\\0").encode(errors="backslashreplace")
            process.thread.open.append((self, tools.push(label)))

    def __exit__(self, *exception: object) -> None:
        process = _process
        if not process.tools:
            return
        stack = process.thread.open
        depth = len(stack)
        while depth and stack[depth - 1][0] is not self:
            depth -= 1
        if 0 < depth < len(stack):
            process.warn_of_overlap(self.name, stack[-1][0].name)
        while 0 < depth <= len(stack):
            process.tools.pop(stack.pop()[1])

    def __call__(self, function: _Function) -> _Function:
        import inspect

        def call(*args: Any, **options: Any) -> Any:
            with self:
                return function(*args, **options)

        def generate(*args: Any, **options: Any) -> Any:
            return (yield from _Steps(self, function(*args, **options)))

        async def wait(*args: Any, **options: Any) -> Any:
            return await _Steps(self, function(*args, **options))

        if inspect.isasyncgenfunction(function) or inspect.isclass(function):
            return function
        if isinstance(function, (staticmethod, classmethod)):
            return cast(_Function, type(function)(self(function.__func__)))
        wrapper = generate if inspect.isgeneratorfunction(function) else call
        wrapper = wait if inspect.iscoroutinefunction(function) else wrapper
        return cast(_Function, functools.wraps(function)(wrapper))


class _Steps(Generator[Any, Any, Any]):
    """A generator or a coroutine that is inside a region only while it runs."""

    def __init__(self, region: Region, inner: Generator[Any, Any, Any]) -> None:
        self.region, self.inner = region, inner

    def __await__(self) -> _Steps:
        return self

    def send(self, value: Any) -> Any:
        with self.region:
            return self.inner.send(value)

    def throw(self, *exception: Any) -> Any:
        with self.region:
            return self.inner.throw(*exception)

    def close(self) -> None:
        self.inner.close()


@overload
def region(name: str) -> Region: ...
@overload
def region(name: _Function) -> _Function: ...
def region(name: str | _Function) -> Region | _Function:
    """Time a block or a function as a region of the profile. With no tool on, do nothing.

    Write `with kp.region("load"):`, `@kp.region("solve")`, or `@kp.region` for the function's name.
    """
    if callable(name) or isinstance(name, (staticmethod, classmethod)):
        function = getattr(name, "__func__", name)
        return Region(getattr(function, "__qualname__", type(function).__name__))(name)
    return Region(str(name))
