"""How fast this machine is right now, so that figures from different machines can be compared."""

import statistics
import time

import torch

REFERENCE_GFLOPS = 83.0  # the machine on which the original Unreal-MAP code was timed
_SIZE = 1024


def matmul_gflops(repeats: int = 30) -> float:
    """The median rate of a 1024 x 1024 float32 product on one thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    matrix, product = torch.randn(_SIZE, _SIZE), torch.empty(_SIZE, _SIZE)
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        torch.mm(matrix, matrix, out=product)
        seconds.append(time.perf_counter() - started)
    torch.set_num_threads(threads)
    return 2 * _SIZE**3 / statistics.median(seconds) / 1e9


def describe_rate(rate: float, unit: str, gflops: float) -> str:
    scaled = rate * REFERENCE_GFLOPS / gflops
    return f"{rate:,.0f} {unit} at {gflops:.0f} GFLOP/s ({scaled:,.0f} scaled to {REFERENCE_GFLOPS:.0f})"


if __name__ == "__main__":
    print(f"{matmul_gflops():.1f} GFLOP/s")
