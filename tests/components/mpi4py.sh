# shellcheck shell=bash
# MPI for Python, whose wheel serves both MPIs: tests/apps/messages.py. Debian has another name for MPICH's library.
# debian: python3-venv mpich libmpich-dev
require mpicc.mpich
pip install mpi4py==4.1.2
ln -s "$(mpicc.mpich -print-file-name=libmpich.so.12)" libmpi.so.12
