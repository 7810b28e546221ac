"""Whole PyTorch and JAX steps on a GPU. Processes of each mode stay alive and take turns, so drift hits all alike."""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from statistics import median
from typing import Any

from modes import MODES, environment, print_table

STEPS_IN_A_TURN = {"resnet50-batch1": 3, "resnet50-batch64": 1, "lstm": 9, "jax-conv": 21}
FIRST_STEP = "mobilenet-first-step"


def torch_step(name: str) -> Callable[[], Any]:
    import torch
    import torchvision

    torch.backends.cudnn.benchmark = name == FIRST_STEP
    if name == "lstm":
        model, batch = torch.nn.LSTM(64, 128, 2, bidirectional=True), torch.randn(20, 8, 64)
    elif name == FIRST_STEP:
        model, batch = torchvision.models.mobilenet_v2().half(), torch.randn(8, 3, 224, 224).half()
    else:
        model, batch = torchvision.models.resnet50(), torch.randn(int(name.split("batch")[1]), 3, 224, 224)
    model, batch = model.cuda(), batch.cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)

    def step() -> None:
        optimizer.zero_grad()
        output = model(batch)
        (output[0] if name == "lstm" else output).mean().backward()
        optimizer.step()
        torch.cuda.synchronize()

    return step


def jax_step() -> Callable[[], Any]:
    import jax
    import jax.numpy as jnp

    def loss(weights: Any, x: Any) -> Any:
        for _ in range(8):
            x = jnp.tanh(jax.lax.conv(x, weights, (1, 1), "SAME"))
        return x.mean()

    gradient, arguments = jax.jit(jax.grad(loss)), (jnp.ones((32, 32, 3, 3)), jnp.ones((1, 32, 28, 28)))
    return lambda: gradient(*arguments).block_until_ready()


def serve() -> None:
    """For each line `NAME COUNT`, prints the median milliseconds of that many steps."""
    steps: dict[str, Callable[[], Any]] = {}
    for name, count in map(str.split, sys.stdin):
        if name not in steps:
            steps[name] = jax_step() if name == "jax-conv" else torch_step(name)
        times = []
        for _ in range(int(count)):
            start = time.perf_counter()
            steps[name]()
            times.append((time.perf_counter() - start) * 1000)
        print(median(times or [0]), flush=True)


class Server:
    def __init__(self, mode: str) -> None:
        self.mode = mode
        variables = environment(mode) | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": "1"}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [sys.executable, __file__, "--serve"], stdin=pipe, stdout=pipe, text=True, env=variables
        )

    def ask(self, name: str, count: int) -> None:
        print(name, count, file=self.process.stdin, flush=True)

    def answer(self) -> float:
        assert self.process.stdout is not None
        return float(self.process.stdout.readline())

    def pin(self, cores: list[int]) -> None:
        for thread in os.listdir(f"/proc/{self.process.pid}/task"):
            os.sched_setaffinity(int(thread), cores)


def measure(names: list[str], processes: int, seconds: float) -> dict[str, dict[str, list[float]]]:
    servers = [Server(mode) for mode in MODES for _ in range(1 if mode == "cudnn-log" else processes)]
    times: dict[str, dict[str, list[float]]] = {}
    cores = sorted(os.sched_getaffinity(0))
    for name in names:
        for server in servers:
            server.pin(cores)
            server.ask(name, 0 if name == FIRST_STEP else 2)
        for server in servers:
            server.answer()
            server.pin(cores[-2:])  # cores differ by more than the shim costs
        times[name], rounds, end = defaultdict(list), 0, time.time() + seconds
        while rounds == 0 or (time.time() < end and name != FIRST_STEP):
            turn = defaultdict(list)
            for server in random.sample(servers, len(servers)):
                if server.mode != "cudnn-log" or (rounds < 3 and name != FIRST_STEP):
                    server.ask(name, STEPS_IN_A_TURN.get(name, 1))
                    turn[server.mode].append(server.answer())
            for mode, found in turn.items():
                times[name][mode] += found if name == FIRST_STEP else [median(found)]
            rounds += 1
    for server in servers:
        server.process.kill()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*STEPS_IN_A_TURN, FIRST_STEP])
    parser.add_argument("--processes", type=int, default=3, help="of each mode; one process can be slow throughout")
    parser.add_argument("--seconds", type=float, default=15, help="for each workload")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve()
    return print_table(measure(options.names, options.processes, options.seconds), "ms")


if __name__ == "__main__":
    main()
