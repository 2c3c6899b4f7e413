"""Times NumPy's linear algebra, and prints the best seconds of each call, and an entry of it."""

import timeit
from collections.abc import Callable

import numpy

ORDERS = [16, 64, 256, 1000, 2000]


def best_seconds(call: Callable[[], object]) -> float:
    first = timeit.timeit(call, number=1)
    number = 1 + int(0.001 / first)
    repeats = min(int(0.03 / first), 20)
    return min([first] + [timeit.timeit(call, number=number) / number for _ in range(repeats)])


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
        entry = call().flat[0]
        print(f"{name} {n}\t{best_seconds(call)}\t{entry}")


for order in ORDERS:
    time_calls(order)
