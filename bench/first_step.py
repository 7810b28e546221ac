"""The first, autotuning step of MobileNetV2. A process has only one, so many run at once, each on a core of its own."""

from __future__ import annotations

import argparse
import random
from collections import defaultdict

from modes import print_table
from worker import CORES, Worker

WORKLOAD = "mobilenet-autotuned"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    pairs = max((len(CORES) - 2) // 2, 1)
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(options.rounds):
        modes = ["bare", "default"] * pairs + ["off", "cudnn-log"]
        # With the driver's cache, later rounds would not compile their kernels.
        workers = [Worker(mode, CUDA_CACHE_DISABLE="1") for mode in random.sample(modes, len(modes))]
        for worker in workers:
            worker.ask(WORKLOAD, "")
        for index, worker in enumerate(workers):
            worker.answer()
            worker.pin([CORES[index % len(CORES)]])
        for worker in workers:
            worker.ask(WORKLOAD, "s")
        for worker in workers:
            times[worker.mode] += worker.answer()
        for worker in workers:
            worker.process.kill()
    print_table({"mobilenet-first-step": times}, "ms")
    for mode, found in times.items():
        print(mode, *(f"{time:.0f}" for time in found))


if __name__ == "__main__":
    main()
