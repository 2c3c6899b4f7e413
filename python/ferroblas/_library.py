"""Loads the library where the modules of NumPy and SciPy will find it first."""

import ctypes
import sys
from pathlib import Path

# The symbols that every library of the process can see.
GLOBAL_SYMBOLS = ctypes.CDLL(None)


def is_installed() -> bool:
    """Whether `install` has been called, or the library was preloaded as by `ferroblas run`."""
    return hasattr(GLOBAL_SYMBOLS, "ferroblas_profile_open")


def install() -> None:
    """Makes NumPy and SciPy call ferroblas in this process. Calling it again does nothing.

    Raises:
        RuntimeError: If NumPy has been imported, and so is bound to its own BLAS.
    """
    if is_installed():
        return
    # SciPy cannot be imported without NumPy.
    if "numpy" in sys.modules:
        raise RuntimeError(
            "ferroblas.install() was called too late: NumPy has been imported, and is bound to its "
            "own BLAS. Call it before anything imports NumPy, or start the program with "
            "`ferroblas run -- python ...`"
        )
    ctypes.CDLL(str(Path(__file__).parent / "lib" / "libferroblas.so"), mode=ctypes.RTLD_GLOBAL)
