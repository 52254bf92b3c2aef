from pathlib import Path

from spack.package import (
    EnvironmentModifications,
    depends_on,
    license,
    requires,
    version,
)
from spack_repo.builtin.build_systems.cmake import CMakePackage


class KokkosToolsKp(CMakePackage):
    """Profiling and debugging tools for Kokkos programs, and the kp command that runs them."""

    # The source is the clone that this recipe is in.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("Apache-2.0")

    version("main", branch="main")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("rust@1.88:", type="build")

    sanity_check_is_file = ("bin/kp", "lib/libkp_space_time_stack.so")

    def cmake_args(self) -> list:
        return [
            self.define("CMAKE_INSTALL_LIBDIR", "lib"),
            self.define("KokkosTools_CARGO", self.spec["rust"].prefix.bin.cargo),
        ]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        # The module is plain Python, so it serves whichever Python runs the program.
        env.prepend_path("PYTHONPATH", self.prefix.share.join("kokkos-tools").python)
