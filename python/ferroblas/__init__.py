"""Runs NumPy and SciPy on ferroblas, and profiles their calls.

Importing this package also makes the library known to threadpoolctl.
"""

import threadpoolctl

from ._library import install, is_installed
from ._profile import Profile, Row, profile
from ._threads import Controller

__all__ = ["Profile", "Row", "install", "is_installed", "profile"]

threadpoolctl.register(Controller)
