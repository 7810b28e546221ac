"""What a null pointer, a bad enumerator or a descriptor that was never set leads to, parameter by parameter.

The sweep measures it and writes one file for each family into src/api/generated/outcomes.
"""

from __future__ import annotations

import json
from collections import defaultdict

from .api import GENERATED, MAJORS, Function, Param

MISUSES = ("null", "bad_enumerator", "unset")
Measured = dict[tuple[str, str, int], set[str]]  # (function.parameter, misuse, major) -> outcomes seen


def load() -> Measured:
    measured: Measured = defaultdict(set)
    for path in sorted((GENERATED / "outcomes").glob("*.json")):
        for key, by_major in json.loads(path.read_text()).items():
            parameter, misuse = key.split()
            for major, seen in by_major.items():
                measured[parameter, misuse, int(major)].update(seen)
    return measured


def summarize(seen: set[str]) -> str:
    if len(seen) <= 1:
        return next(iter(seen), "unknown")
    if "ignored" in seen:
        return "depends"
    # Never harmless. Where one configuration crashes and another is rejected, speaking first covers both.
    return "crash" if seen == {"crash", "fault"} else "harmful"


def outcomes(measured: Measured, function: Function, param: Param, misuse: str) -> list[str]:
    """An enumerator of `Outcome` for each major release."""
    return [summarize(measured.get((f"{function.name}.{param.name}", misuse, major), set())) for major in MAJORS]
