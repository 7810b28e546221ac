"""What happens once in a process: its first report, and the first, autotuning step of MobileNetV2.

That step compiles kernels for half a minute, in which a shared machine's speed drifts by far more than the shim costs.
So each process shares a core with a bare one that runs at the same time, and their CPU times are compared.
"""

from __future__ import annotations

import argparse
import tempfile
from collections import defaultdict
from statistics import median

from modes import print_rows
from worker import CORES, Worker

WORKLOAD = "mobilenet-autotuned"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5, help="at the default level")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # With one cache of compiled kernels, a process would gain from the others' work.
        pairs = [
            [Worker(mode, CUDA_CACHE_PATH=f"{folder}/{index}-{mode}") for mode in ("bare", other)]
            for index, other in enumerate([*["default"] * options.pairs, "off", "cudnn-log"])
        ]
        workers = [worker for pair in pairs for worker in pair]
        reporter = Worker("default")
        for worker in workers:
            worker.ask(WORKLOAD, "")
        for index, worker in enumerate(workers):
            worker.answer()
            worker.pin([CORES[index // 2 * 2 % len(CORES)]])
        print(f"The first failing call, with its report: {reporter.run('lstm-mistake', 's')[0]:.0f} ms", flush=True)
        for worker in workers:
            worker.ask(WORKLOAD, "c")
        ratios, bare_times = defaultdict(list), []
        for bare, other in pairs:
            (bare_time,), (other_time,) = bare.answer(), other.answer()
            print(f"bare {bare_time:.0f} ms, {other.mode} {other_time:.0f} ms", flush=True)
            bare_times.append(bare_time)
            ratios[other.mode].append(other_time / bare_time)
        for worker in [reporter, *workers]:
            worker.process.kill()
    cells = [f"{median(found):.3f} ({min(found):.3f} to {max(found):.3f})" for found in ratios.values()]
    print_rows(["Step", "bare, ms", *ratios], [[WORKLOAD, f"{median(bare_times):.0f}", *cells]])


if __name__ == "__main__":
    main()
