"""Counts and times the calls of a region."""

import ctypes
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ._library import GLOBAL_SYMBOLS, is_installed

Receiver = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p)


@dataclass(frozen=True)
class Row:
    """The calls of one routine with the same arguments."""

    routine: str
    """Its name without the type's letter, such as "gemm"."""
    element: str
    """Its type: "f32", "f64", "c32" or "c64"."""
    arguments: dict[str, int | str]
    """The sizes and options of the column-major call, except those at their defaults."""
    calls: int
    flops: int
    seconds: float


class Profile:
    """The calls of a region, once that has ended. It prints as a table."""

    def __init__(self) -> None:
        self._texts: tuple[str, str] | None = None

    def _receive(self, as_json: bytes, as_table: bytes) -> None:
        self._texts = as_json.decode(), as_table.decode()

    def _json_and_table(self) -> tuple[str, str]:
        if self._texts is None:
            raise RuntimeError("the profile can be read only after its `with` block has ended")
        return self._texts

    @property
    def rows(self) -> list[Row]:
        """A row for each distinct call, in order of decreasing time."""
        return [
            Row(
                routine=row["routine"],
                element=row["element"],
                arguments=row.get("arguments", {}),
                calls=row["calls"],
                flops=row["flops"],
                seconds=row["nanoseconds"] / 1e9,
            )
            for row in json.loads(self._json_and_table()[0])["rows"]
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as JSON, for `ferroblas profile` and `ferroblas bench --replay`."""
        Path(path).write_text(self._json_and_table()[0], encoding="utf-8")

    def __str__(self) -> str:
        return self._json_and_table()[1]


@contextmanager
def profile() -> Iterator[Profile]:
    """Counts the calls that any thread makes within a `with` block. Blocks may nest.

    Raises:
        RuntimeError: If the library has not been installed, so that there is nothing to count.
    """
    if not is_installed():
        raise RuntimeError("call ferroblas.install() first, before NumPy is imported")
    GLOBAL_SYMBOLS.ferroblas_profile_open.restype = ctypes.c_void_p
    result = Profile()
    scope = ctypes.c_void_p(GLOBAL_SYMBOLS.ferroblas_profile_open())
    try:
        yield result
    finally:
        GLOBAL_SYMBOLS.ferroblas_profile_close(scope, Receiver(result._receive))
