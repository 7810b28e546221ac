"""A process that runs steps on request, in one mode."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from timeit import timeit

from modes import environment

CORES = sorted(os.sched_getaffinity(0))


def quietest_core() -> int:
    """A virtual machine shares its cores with others, and one with a busy neighbour runs at half the speed."""

    def seconds_on(core: int) -> float:
        os.sched_setaffinity(0, [core])
        return timeit("sorted(map(str, range(1000)))", number=50)

    core = min(CORES, key=seconds_on)
    os.sched_setaffinity(0, CORES)
    return core


class Worker:
    def __init__(self, mode: str, **variables: str) -> None:
        self.mode = mode
        variables |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": "1"}
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("workloads.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment(mode) | variables,
        )

    def ask(self, workload: str, routes: str) -> None:
        """A letter for each step: `s` as the mode has it, `c` the same in CPU time, `d` with direct calls to cuDNN."""
        print(workload, routes, file=self.process.stdin, flush=True)

    def answer(self) -> list[float]:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"the process in mode {self.mode} has ended")
        return [float(time) for time in line.split()]

    def run(self, workload: str, routes: str) -> list[float]:
        self.ask(workload, routes)
        return self.answer()

    def pin(self, cores: Iterable[int]) -> None:
        for thread in os.listdir(f"/proc/{self.process.pid}/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)
