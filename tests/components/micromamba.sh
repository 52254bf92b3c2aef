# shellcheck shell=bash
# bin/micromamba, where the system has none. Debian 12 lacks it, so conda's own library for Python installs it.
# debian: ca-certificates python3-venv
if ! command -v micromamba; then
    pip install --no-deps --target . py-rattler==0.30.2
    ../venv/bin/python - <<'END'
import asyncio
from pathlib import Path

import rattler


async def install() -> None:
    system = rattler.VirtualPackage.detect()
    gateway = rattler.Gateway(cache_dir=Path("downloads"))
    wanted = await rattler.solve(["conda-forge"], ["micromamba==2.9.0"], gateway, virtual_packages=system)
    await rattler.install(wanted, "prefix", cache_dir=Path("downloads"), show_progress=False)


asyncio.run(install())
END
    install -D prefix/bin/micromamba bin/micromamba
    rm -r prefix downloads rattler py_rattler-*
fi
