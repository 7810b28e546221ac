"""The names and types of cuDNN's API, as committed in api.json."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GENERATED = ROOT / "src/api/generated"
MAJORS = (7, 8, 9)


@dataclass(frozen=True)
class Param:
    name: str
    type: str  # without const; an array is written as a pointer
    const: bool

    @cached_property
    def base(self) -> str:
        return self.type.rstrip("*")

    @property
    def pointers(self) -> int:
        return self.type.count("*")


@dataclass
class Function:
    name: str
    result: str
    params: list[Param]
    majors: list[int] = field(default_factory=list)

    def index(self, name: str) -> int:
        return [p.name for p in self.params].index(name)

    def has(self, name: str) -> bool:
        return any(p.name == name for p in self.params)


@dataclass(frozen=True)
class Enumerator:
    value: int
    since: int  # the oldest major release that declares it


@dataclass
class Api:
    functions: dict[str, Function] = field(default_factory=dict)
    enums: dict[str, dict[str, Enumerator]] = field(default_factory=dict)
    # cuDNN 9 renumbered the statuses, so those of 7 and 8 stand apart.
    old_statuses: dict[str, int] = field(default_factory=dict)

    @staticmethod
    def load() -> Api:
        data = json.loads((GENERATED / "api.json").read_text())
        return Api(
            {
                name: Function(name, f["result"], [Param(*p) for p in f["params"]], f["majors"])
                for name, f in data["functions"].items()
            },
            {name: {key: Enumerator(*e) for key, e in members.items()} for name, members in data["enums"].items()},
            data["old_statuses"],
        )

    def to_json(self) -> str:
        """One function or enumeration a line, so that a new release gives a readable diff."""

        def section(rows: dict[str, object]) -> str:
            return "{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in sorted(rows.items())) + "\n}"

        functions: dict[str, object] = {
            f.name: {"majors": f.majors, "result": f.result, "params": [[p.name, p.type, p.const] for p in f.params]}
            for f in self.functions.values()
        }
        enums: dict[str, object] = {
            name: {key: [e.value, e.since] for key, e in members.items()} for name, members in self.enums.items()
        }
        statuses = json.dumps(self.old_statuses)
        return f'{{"functions": {section(functions)},\n"enums": {section(enums)},\n"old_statuses": {statuses}}}\n'
