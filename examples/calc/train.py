"""The training run of the Python extension."""

import pycalc

print(pycalc.sum("x+x/7", 1_000_000))
