"""Put a Python driver's phases into a Kokkos profile, and read profiles as tables.

with kp.region("load"):
    mesh = load()

kernels = kp.read("kp-out", table="time")
"""

from ._regions import region
from ._tables import Caveat, Error, read, rows

__all__ = ["Caveat", "Error", "read", "region", "rows"]
