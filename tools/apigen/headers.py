"""Reads function and enumeration declarations from installed cuDNN headers."""

from __future__ import annotations

import re
from pathlib import Path

from .api import Api, Enumerator, Function, Param

# These count the members of an enumeration, and so differ from release to release.
SENTINEL = re.compile(r"_ALGO_COUNT$|_TYPE_COUNTS?$|_MODES_COUNT$")


def declarations(include: Path) -> str:
    headers = [h for h in sorted(include.glob("cudnn*.h")) if not re.search(r"_v\d", h.name)]
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", "".join(h.read_text() for h in headers), flags=re.S)
    return re.sub(r"\bCUDNN_DEPRECATED(_ENUM)?\b", "", text)


def major_of(text: str) -> int:
    return int(re.findall(r"#define\s+CUDNN_MAJOR\s+(\d+)", text)[0])


def parse_param(text: str) -> Param:
    words = [w for w in re.findall(r"\w+", re.sub(r"\[.*\]", "", text)) if w != "const"]
    pointers = text.count("*") + text.count("[")
    return Param(words[-1], " ".join(words[:-1]) + "*" * pointers, pointers > 0 and text.split()[0] == "const")


def parse_functions(text: str) -> list[Function]:
    pattern = r"(\w+\s*\*?)\s*CUDNNWINAPI\s+(cudnn\w+)\s*\((.*?)\);"
    return [
        Function(name, re.sub(r"\s", "", result), [parse_param(p) for p in params.split(",") if p.strip() != "void"])
        for result, name, params in re.findall(pattern, text, flags=re.S)
    ]


def parse_enums(text: str) -> dict[str, dict[str, int]]:
    enums: dict[str, dict[str, int]] = {}
    for body, name in re.findall(r"typedef\s+enum\s*\w*\s*\{(.*?)\}\s*(\w+)", text, flags=re.S):
        members: dict[str, int] = {}
        value = -1
        for item in filter(str.strip, body.split(",")):
            key, _, given = (part.strip() for part in item.partition("="))
            value = value + 1 if not given else members[given] if given in members else int(given.rstrip("U"), 0)
            members[key] = value
        enums[name] = {key: value for key, value in members.items() if not SENTINEL.search(key)}
    return enums


def merge(api: Api, include: Path) -> None:
    """Adds one release to `api`. The newest major release decides parameter names."""
    text = declarations(include)
    major = major_of(text)
    for function in parse_functions(text):
        known = api.functions.setdefault(function.name, function)
        if major > max(known.majors, default=0):
            known.params = function.params
        known.majors = sorted({*known.majors, major})
    for name, members in parse_enums(text).items():
        if name == "cudnnStatus_t" and major < 9:
            api.old_statuses |= members
            continue
        merged = api.enums.setdefault(name, {})
        for key, value in members.items():
            old = merged.get(key, Enumerator(value, major))
            if old.value != value:
                raise ValueError(f"{key} is {value} in {include}, but {old.value} in the table")
            merged[key] = Enumerator(value, min(old.since, major))
