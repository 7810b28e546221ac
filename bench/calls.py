"""Per-call costs against the real cuDNN, and the cost of the preload to a process that never calls it."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from modes import BUILD, MODES, environment, print_table


def call_costs(mode: str, pattern: str) -> dict[str, dict[str, float]]:
    command = [str(BUILD / "bench/call_costs"), "--benchmark_format=json", "--benchmark_min_time=0.05"]
    output = subprocess.check_output(
        [*command, f"--benchmark_filter={pattern}"], env=environment(mode), stderr=subprocess.DEVNULL
    )
    rows = [row for row in json.loads(output)["benchmarks"] if row.get("aggregate_name", "median") == "median"]
    return {
        re.sub(r"/(real_time|min_time:[\d.]+|iterations:\d+|repeats:\d+)", "", r["run_name"]): r
        for r in rows
        if "error_message" not in r
    }


def start_up(mode: str) -> float:
    start = time.perf_counter()
    subprocess.run(["/bin/true"], env=environment(mode), check=True)
    return time.perf_counter() - start


def resident_kib(mode: str) -> int:
    status = subprocess.check_output(["cat", Path("/proc/self/status")], env=environment(mode), text=True)
    return int(re.findall(r"VmRSS:\s+(\d+)", status)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", default=".", help="a regular expression over benchmark names")
    options = parser.parse_args()
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    sizes: dict[str, float] = {}
    for _ in range(options.rounds):
        for mode in MODES:
            # cuDNN's log is too slow for a million descriptors.
            for name, row in call_costs(mode, "_cycle" if mode == "cudnn-log" else options.only).items():
                times[name][mode].append(row["real_time"])
                if name == "set_among_live/1000000":
                    sizes[mode] = row["bytes_each"]
    print_table(times, "ns")
    if sizes:
        print(f"Each live tensor descriptor adds {sizes['default'] - sizes['bare']:.0f} bytes")
    added = median(start_up("default") - start_up("bare") for _ in range(300))
    print(f"Preloading adds {added * 1000:.2f} ms and {resident_kib('default') - resident_kib('bare')} KiB")


if __name__ == "__main__":
    main()
