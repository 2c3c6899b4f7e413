"""The Python package, once it is installed. This file is the first to import NumPy."""

import json
import subprocess
import sys
from pathlib import Path

import ferroblas
import pytest
import threadpoolctl

ferroblas.install()

import numpy


def stderr_of(script: str) -> str:
    command = [sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, text=True, check=False).stderr


def test_installing_too_late_says_so() -> None:
    assert "called too late" in stderr_of("import numpy, ferroblas; ferroblas.install()")
    assert "install() first" in stderr_of("import ferroblas\nwith ferroblas.profile(): pass")


def test_installing_again_does_nothing() -> None:
    ferroblas.install()
    assert ferroblas.is_installed()


def test_regions_nest_and_end_at_an_exception(tmp_path: Path) -> None:
    a = numpy.eye(30) + 1
    with pytest.raises(numpy.linalg.LinAlgError), ferroblas.profile() as outer:
        with ferroblas.profile() as inner:
            a[:20] @ a
        with pytest.raises(RuntimeError, match="only after"):
            str(outer)
        numpy.linalg.cholesky(-a)
    a @ a
    [product] = inner.rows
    assert (product.routine, product.element, product.flops) == ("gemm", "f64", 2 * 20 * 30 * 30)
    assert sorted((row.routine, row.calls) for row in outer.rows if row.routine != "copy") == [
        ("gemm", 1),
        ("potrf", 1),
    ]
    assert "dgemm NN 30x20x30" in str(inner)
    inner.save(tmp_path / "calls.json")
    assert json.loads((tmp_path / "calls.json").read_text())["format"] == "ferroblas-profile"


def test_scikit_learns_limits_hold() -> None:
    from sklearn.utils.parallel import _get_threadpool_controller

    def threads() -> int:
        [ours] = [it for it in threadpoolctl.threadpool_info() if it["internal_api"] == "ferroblas"]
        return int(ours["num_threads"])

    with threadpoolctl.threadpool_limits(3, user_api="blas"):
        assert threads() == 3
        with _get_threadpool_controller().limit(limits=1, user_api="blas"):
            assert threads() == 1
        assert threads() == 3
