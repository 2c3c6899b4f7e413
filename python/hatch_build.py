"""Puts the program and the libraries into the wheel."""

import os
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FILES = ["bin/ferroblas", "lib/libferroblas.so", "lib/libferroblas-forward.so"]


class Binaries(BuildHookInterface):  # type: ignore[type-arg]
    """They keep their folders, since the program looks for the libraries in ../lib."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if "FERROBLAS_DIST" not in os.environ:
            raise RuntimeError("build the wheel with `cargo xtask wheel`")
        dist = Path(os.environ["FERROBLAS_DIST"])
        included = {dist / name: name for name in FILES}
        included |= {path: path.name for path in Path(self.root).parent.glob("LICENSE-*")}
        for path, name in included.items():
            build_data["force_include"][str(path)] = f"ferroblas/{name}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
