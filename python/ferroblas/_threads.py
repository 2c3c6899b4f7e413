"""Lets threadpoolctl, and so scikit-learn, limit the library's threads."""

import ctypes

from threadpoolctl import LibController


class Controller(LibController):
    """threadpoolctl finds a library by its file name, and by a symbol that it has."""

    user_api = "blas"
    internal_api = "ferroblas"
    filename_prefixes = ("libferroblas", "libblas")
    check_symbols = ("ferroblas_get_version",)

    def get_num_threads(self) -> int:
        return int(self.dynlib.ferroblas_get_num_threads())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.ferroblas_set_num_threads(num_threads)

    def get_version(self) -> str:
        self.dynlib.ferroblas_get_version.restype = ctypes.c_char_p
        return str(self.dynlib.ferroblas_get_version().decode())
