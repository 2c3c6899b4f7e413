"""Multiplies scikit-learn's digits, test set against training set, in all four types.

`save FILE` stores the products from NumPy's own BLAS. `compare FILE`, run with ferroblas preloaded,
checks our products against those. It also checks that ferroblas really ran, by finding the worker
thread that it starts for a large product.

The data is the UCI Optical Recognition of Handwritten Digits set (Alpaydin and Kaynak, 1998).
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits


def factors() -> dict[str, tuple[NDArray[Any], NDArray[Any]]]:
    pixels = load_digits().data
    centred = pixels - pixels.mean(axis=0)
    spectra = np.fft.fft(centred, axis=1)
    sets = {"float32": centred, "float64": centred, "complex64": spectra, "complex128": spectra}
    return {name: (x[1297:].astype(name), x[:1297].astype(name).T) for name, x in sets.items()}


def our_threads() -> int:
    names = Path("/proc/self/task").glob("*/comm")
    return sum(name.read_text().strip() == "ferroblas" for name in names)


def main(mode: str, file: str) -> None:
    operands = factors()
    assert our_threads() == 0
    with np.errstate(all="raise"):
        products: dict[str, Any] = {name: a @ b for name, (a, b) in operands.items()}
    if mode == "save":
        assert our_threads() == 0
        np.savez(file, **products)
        return
    assert our_threads() == 1, "NumPy did not call ferroblas"
    for name, (a, b) in operands.items():
        own = np.load(file)[name]
        sizes = np.einsum("ik,kj->ij", np.abs(a), np.abs(b))
        error = np.max(np.abs(products[name] - own) / sizes) / np.finfo(name).eps
        assert error <= a.shape[1] + 2, f"{name}: off by {error} eps"
        print(f"{name}: {a.shape} @ {b.shape} agrees with NumPy's own BLAS within {error:.1f} eps")


if __name__ == "__main__":
    main(*sys.argv[1:])
