"""Whole PyTorch and JAX steps on a GPU. Processes of each mode stay alive and take turns, so drift hits all alike.

Two processes can differ by more than the shim costs, so those with the shim also pair each step with one in which
their calls go straight to cuDNN.
"""

from __future__ import annotations

import argparse
import random
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from modes import print_rows, print_table, ratio
from worker import CORES, Worker, quietest_core

PAIRS_IN_A_TURN = {"resnet50-batch1": 8, "resnet50-batch64": 4, "lstm": 24, "jax-conv": 48}
SECONDS = {"resnet50-batch1": 100, "resnet50-batch64": 100, "lstm": 15, "jax-conv": 8}
UNPAIRED = {"jax-conv"}  # JAX keeps what dlsym gave it, where we can't rebind it
WARM_UP = "ssssss"  # until the framework's allocator repeats itself
LOGGED_ROUNDS = 3


@dataclass
class Times:
    calls: int = 0
    turns: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    pairs: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))


def take_turn(worker: Worker, name: str, times: Times) -> float:
    count = 1 if worker.mode == "cudnn-log" else PAIRS_IN_A_TURN[name]
    # The first step finds the caches full of another process.
    if worker.mode not in ("off", "default") or name in UNPAIRED:
        return median(worker.run(name, "s" * (1 + count))[1:])
    routes = "".join(random.choice(["sd", "ds"]) for _ in range(count))
    steps = list(zip(routes, worker.run(name, "s" + routes)[1:], strict=True))
    through, direct = ([ms for route, ms in steps if route == wanted] for wanted in "sd")
    times.pairs[worker.mode] += zip(through, direct, strict=True)
    return median(through)


def calls_in_a_step(tracer: Worker, trace: Path, name: str) -> int:
    before = trace.stat().st_size
    tracer.run(name, "s")
    return trace.read_bytes()[before:].count(b"\n")


def measure(workers: list[Worker], name: str, seconds: float, times: Times) -> None:
    end = time.time() + seconds
    while time.time() < end:
        turns = defaultdict(list)
        core = quietest_core()
        for worker in workers:
            worker.pin([core])  # waking a thread on another core makes steps vary ten times as much
        for worker in random.sample(workers, len(workers)):
            if worker.mode != "cudnn-log" or len(times.turns[worker.mode]) < LOGGED_ROUNDS:
                turns[worker.mode].append(take_turn(worker, name, times))
        for mode, found in turns.items():
            times.turns[mode].append(median(found))


def paired_row(name: str, times: Times) -> list[str]:
    pairs = times.pairs["default"]
    added = median(through - direct for through, direct in pairs) * 1000
    ratios = [ratio([p[0] for p in found], [p[1] for p in found]) for found in (times.pairs["off"], pairs)]
    direct = f"{median(p[1] for p in pairs):.4g}"
    return [
        name,
        str(len(pairs)),
        direct,
        *ratios,
        f"{added:.0f}",
        str(times.calls),
        f"{added * 1000 / times.calls:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PAIRS_IN_A_TURN))
    parser.add_argument("--processes", type=int, default=3, help="at the default level")
    parser.add_argument("--seconds", type=float, help="for each workload")
    options = parser.parse_args()
    results = {name: Times() for name in options.names}
    with tempfile.NamedTemporaryFile() as trace:
        tracer = Worker("default", CUDNN_EXPLAIN_LEVEL="trace", CUDNN_EXPLAIN_LOG=trace.name)
        workers = [Worker(mode) for mode in ["bare", "off", "cudnn-log", *["default"] * options.processes]]
        for name, times in results.items():
            for worker in [tracer, *workers]:
                worker.pin(CORES)
                worker.ask(name, WARM_UP)
            for worker in [tracer, *workers]:
                worker.answer()
            times.calls = calls_in_a_step(tracer, Path(trace.name), name)
            measure(workers, name, options.seconds or SECONDS[name], times)
        for worker in [tracer, *workers]:
            worker.process.kill()
    print("Within a process:")
    print_rows(
        ["Step", "pairs", "direct, ms", "off", "default", "added, µs", "calls", "added to a call, ns"],
        [paired_row(name, times) for name, times in results.items() if name not in UNPAIRED],
    )
    print("Between processes:")
    print_table({name: times.turns for name, times in results.items()}, "ms")


if __name__ == "__main__":
    main()
