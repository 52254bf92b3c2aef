# shellcheck shell=bash
# The wheel of the particle code for CUDA 13 and Python 3.12: tests/apps/dem.py in the pack for a GPU.
# debian: python3-venv
pip download --no-deps --only-binary=:all: --python-version 3.12 peclet-dem-cu13==1.1.0
