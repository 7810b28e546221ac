"""The four ways of running that the benchmarks set side by side, and how their times are compared."""

from __future__ import annotations

import os
import random
from pathlib import Path
from statistics import median

BUILD = Path(os.environ.get("EXPLAIN_BUILD", Path(__file__).parents[1] / "build")).resolve()
SHIM = {"LD_PRELOAD": str(BUILD / "libcudnn_explain.so"), "CUDNN_EXPLAIN_LOG": os.devnull}
MODES = {
    "bare": {},
    "off": SHIM | {"CUDNN_EXPLAIN_LEVEL": "off"},
    "default": SHIM,
    "cudnn-log": {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": os.devnull},
}


def environment(mode: str) -> dict[str, str]:
    return dict(os.environ) | MODES[mode]


def ratio(times: list[float], bare: list[float]) -> str:
    """The median of the ratios within each round, with its 95% bootstrap interval."""
    ratios = [t / b for t, b in zip(times, bare, strict=False)]
    generator = random.Random(0)
    medians = sorted(median(generator.choices(ratios, k=len(ratios))) for _ in range(1000))
    return f"{median(ratios):.3f} ({medians[25]:.3f} to {medians[974]:.3f})"


def print_rows(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def print_table(times: dict[str, dict[str, list[float]]], unit: str) -> None:
    """`times` has, for each benchmark and mode, a time for each round."""
    others = [mode for mode in MODES if mode != "bare"]
    rows = []
    for name, by_mode in times.items():
        cells = [ratio(by_mode[mode], by_mode["bare"]) if by_mode.get(mode) else "" for mode in others]
        rows.append([name, f"{median(by_mode['bare']):.5g}", *cells])
    print_rows(["Benchmark", f"bare, {unit}", *others], rows)
