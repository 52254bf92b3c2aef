"""The first library of Kokkos's list of tools, which takes the regions."""

from __future__ import annotations

import atexit
import os
import sys

_VARIABLES = ("KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY")


class Tools:
    """The library's exports for a driver. It decides when the run starts and ends."""

    def __init__(self, path: str) -> None:
        import ctypes

        # With the interpreter's lock kept, no other thread forks or ends Kokkos meanwhile.
        library = ctypes.PyDLL(path)
        self.push, self.pop = library.kp_driver_push, library.kp_driver_pop
        self.push.argtypes, self.push.restype = [ctypes.c_char_p], ctypes.c_size_t
        self.pop.argtypes, self.pop.restype = [ctypes.c_size_t], None
        join, self.leave = library.kp_driver_join, library.kp_driver_leave
        join.restype = self.leave.restype = None
        atexit.register(self.leave)
        if "multiprocessing.util" in sys.modules:
            import multiprocessing.util

            # A child may import this before it starts, and then forgets its finalizers.
            multiprocessing.util.register_after_fork(self, Tools.leave_with_child)
            self.leave_with_child()
        join()

    def leave_with_child(self) -> None:
        """A child of multiprocessing may end with no exit handlers but its own finalizers."""
        import multiprocessing.util

        if multiprocessing.parent_process():
            multiprocessing.util.Finalize(None, self.leave, exitpriority=-1000)


def find() -> Tools | None:
    """None unless the list starts with a library of kp's."""
    lists = (os.environ.get(name, "") for name in _VARIABLES)
    first = next(filter(None, lists), "").split(";")[0]
    # Another tool's library may act as soon as it is loaded.
    if not os.path.basename(first).startswith(("libkp_", "kp_")):
        return None
    try:
        return Tools(first)
    except (AttributeError, ImportError, OSError, RuntimeError):
        # It is kokkos-tools' own, or it cannot be loaded, which Kokkos will tell.
        return None
