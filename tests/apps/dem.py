"""Spheres settling on a floor, in peclet-dem: dem.py [SPHERES [STEPS]]."""

import argparse

import numpy as np
from peclet import dem


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spheres", type=int, nargs="?", default=2000)
    parser.add_argument("steps", type=int, nargs="?", default=200)
    parser.add_argument("--no-graphs", action="store_true", help="use no CUDA graphs")
    parser.add_argument("--height", action="store_true", help="print the mean height")
    args = parser.parse_args()

    # The box grows with the number of spheres, so that their density stays the same.
    side = 0.15 * (args.spheres / 2000) ** (1 / 3)
    extent = (side, side, 2 * side)
    positions = np.random.default_rng(0).random((args.spheres, 3)) * extent

    sim = dem.Simulation(capacity=4 * args.spheres)
    sim.initialize_shape("sphere", 0.5)
    sim.set_global_scale(0.01)
    sim.set_domain(extent=extent, origin=(0, 0, 0), periodic=(True, True, False))
    sim.add_plane(point=(0, 0, 0), normal=(0, 0, 1))
    sim.set_positions(positions.astype(np.float32))
    sim.set_gravity((0, 0, -9.81))
    sim.set_material_params(restitution_normal=0.3, friction=0.4)
    sim.set_solver_iterations(pos=10, vel=8)
    sim.set_dt(1e-4)
    if args.no_graphs:
        sim.diagnostics.set_cuda_graphs(False)
    sim.step(args.steps)
    print(f"{sim.num_particles} spheres, {sim.num_contacts} contacts")
    if args.height:
        print(f"height = {sim.get_positions()[:, 2].mean(dtype=np.float64):.12f}")


if __name__ == "__main__":
    main()
