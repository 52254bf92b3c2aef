# shellcheck shell=bash
# For kp.read.
# debian: python3-venv
pip install pandas==3.1.2
