"""Times NumPy's linear algebra, and prints the best seconds of each call, and an entry of it."""

import timeit
from collections.abc import Callable

import numpy

ORDERS = [16, 64, 256, 1000, 2000]


def best_seconds(call: Callable[[], object]) -> float:
    number = 1 + int(0.01 / min(timeit.repeat(call, number=1, repeat=2)))
    return min(timeit.repeat(call, number=number, repeat=3)) / number


def time_calls(n: int) -> None:
    generator = numpy.random.default_rng(1)
    a, b = generator.standard_normal((2, n, n))
    positive = a + a.T + 2 * n * numpy.eye(n)
    calls = {
        "matmul": lambda: a @ b,
        "solve": lambda: numpy.linalg.solve(a, b[0]),
        "cholesky": lambda: numpy.linalg.cholesky(positive),
        "qr": lambda: numpy.linalg.qr(a).Q,
        "inv": lambda: numpy.linalg.inv(a),
    }
    for name, call in calls.items():
        print(f"{name} {n}\t{best_seconds(call)}\t{call().flat[0]}")


for order in ORDERS:
    time_calls(order)
