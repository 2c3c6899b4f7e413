"""The command `ferroblas`, which becomes the program inside this package."""

import os
import sys
from pathlib import Path


def main() -> None:
    """Never returns."""
    os.execv(Path(__file__).parent / "bin" / "ferroblas", ["ferroblas", *sys.argv[1:]])


if __name__ == "__main__":
    main()
