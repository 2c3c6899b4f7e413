"""Solves one dense system of the order given, by LU factorisation."""

import sys

import numpy
import scipy.linalg


def main(n: int) -> None:
    generator = numpy.random.default_rng(1)
    a, b = generator.standard_normal((n, n)), generator.standard_normal(n)
    x = scipy.linalg.solve(a, b)
    # einsum keeps the check itself out of the BLAS.
    assert numpy.abs(numpy.einsum("ij,j", a, x) - b).max() < 1e-8


main(int(sys.argv[1]))
