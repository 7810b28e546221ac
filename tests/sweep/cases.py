"""Collects the cases of each family: its scenarios changed in one place or at random, and those written out."""

import hashlib
import importlib
import math
import pkgutil
import random
from dataclasses import dataclass, replace
from functools import cached_property

from apigen import roles

from . import families
from .notation import API, CONSTANTS, D, Dev, Step, Val

BAD_ENUMERATOR = 999
RANDOM_CASES = 25  # for each scenario
DATA_TYPES = [f"CUDNN_DATA_{t}" for t in "FLOAT DOUBLE HALF BFLOAT16 INT8 INT32 UINT8 INT8x4 INT64".split()]  # noqa: SIM905
ENUMERATION_OF = {member: list(members) for members in API.enums.values() for member in members}
ENUMERATOR_SINCE = {name: e.since for members in API.enums.values() for name, e in members.items()}
# A change to these makes it another call, not a wrong one.
SELECTORS = {"cudnnBackendAttributeName_t", "cudnnBackendDescriptorType_t"}


@dataclass(frozen=True)
class Change:
    step: int
    parameter: str | None  # None where the step is left out
    kind: str  # null, bad_enumerator, unset, misaligned, value or skipped
    label: str
    value: object  # the whole new argument
    shown: object = None  # the element that changed


@dataclass(frozen=True)
class Case:
    id: str
    family: str
    steps: tuple[Step, ...]
    kind: str  # valid, single, random, written or example
    change: Change | None = None
    changed_step: Step | None = None
    since: int = 0  # the oldest major release on which its scenario is valid

    @cached_property
    def key(self):
        """A recorded verdict holds for as long as the calls stay the same."""
        return hashlib.blake2b(repr(self.steps).encode(), digest_size=6).hexdigest()

    def exists_in(self, major):
        return major >= self.since and all(major in API.functions[step.function].majors for step in self.steps)


def other_values(value):
    """Yields (kind, new value) for an argument or an element of an array."""
    if isinstance(value, float):
        yield from (("value", v) for v in (-1.0, 0.0, 2.0, math.nan) if v != value)
    elif isinstance(value, int):
        yield from (("value", v) for v in dict.fromkeys((0, -1, value + 1, value - 1)) if v != value)
    elif isinstance(value, str):
        members = DATA_TYPES if value.startswith("CUDNN_DATA_") else ENUMERATION_OF[value][:9]
        yield from (("value", member) for member in members if CONSTANTS[member] != CONSTANTS[value])
        yield "bad_enumerator", BAD_ENUMERATOR
    elif isinstance(value, Val):
        yield from (("value", 0), ("value", replace(value, change=-1)))
    elif value is not None:
        yield "null", None


def changes_of(index, step):
    function = API.functions[step.function]
    first_buffer = next((a for a in step.args if isinstance(a, Dev)), None)
    for param, value in zip(step.params, step.args, strict=True):
        role = roles.role(API, function, param).name
        if param.base in SELECTORS:
            continue
        found = list(other_values(value))
        if param.base == "cudnnBackendAttributeType_t":
            found = [("value", "CUDNN_TYPE_INT32" if value == "CUDNN_TYPE_INT64" else "CUDNN_TYPE_INT64")]
        if (
            role == "object"
            and value is not None
            and param.base.endswith("Descriptor_t")
            and "Backend" not in param.base
        ):
            found.append(("unset", D(f"unset_{param.name}")))
        if value is first_buffer and value is not None:  # only one: a fault costs a new CUDA context
            found.append(("misaligned", replace(value, offset=1)))
        for kind, new in found:
            yield Change(index, param.name, kind, f"{param.name}={kind if isinstance(new, D | Dev) else new}", new, new)
        for i, element in enumerate(value if isinstance(value, list) else []):
            for _, new in other_values(element):
                changed = [*value[:i], new, *value[i + 1 :]]
                yield Change(index, param.name, "value", f"{param.name}[{i}]={new}", changed, new)


def changed(steps, changes):
    steps = list(steps)
    for change in changes:
        steps[change.step] = steps[change.step].having(**{change.parameter: change.value})
    return tuple(steps)


def variations(family, name, steps, seed):
    prefix = f"{family}/{name}"
    yield Case(f"{prefix}/valid", family, tuple(steps), "valid")
    changes = [change for index, step in enumerate(steps) for change in changes_of(index, step)]
    for change in changes:
        new_steps = changed(steps, [change])
        label = f"{change.step}:{steps[change.step].function}:{change.label}"
        yield Case(f"{prefix}/{label}", family, new_steps, "single", change, new_steps[change.step])
    for index, step in enumerate(steps[:-1]):
        if roles.SETTER.fullmatch(step.function) or step.function.startswith("cudnnDerive"):
            change = Change(index, None, "skipped", "skipped", None)
            rest = (*steps[:index], *steps[index + 1 :])
            yield Case(f"{prefix}/{index}:{step.function}:skipped", family, rest, "single", change, step)
    # Values that a setter would stop are left out, so that most random cases reach the last step.
    mild = [c for c in changes if c.kind == "value" and c.shown not in (0, -1, None, BAD_ENUMERATOR)]
    generator = random.Random(f"{prefix}/{seed}")
    for number in range(RANDOM_CASES if len(mild) > 3 else 0):
        chosen = generator.sample(mild, generator.choice((2, 2, 3)))
        label = ",".join(f"{c.step}:{c.label}" for c in chosen)
        yield Case(f"{prefix}/random{number}:{label}", family, changed(steps, chosen), "random")


def family_names():
    return [module.name for module in pkgutil.iter_modules(families.__path__) if not module.name.startswith("_")]


def module_of(family):
    return importlib.import_module(f"{families.__name__}.{family}")


def examples_of(family):
    return getattr(module_of(family), "EXAMPLES", [])


def example_cases(family, example):
    """The wrong sequence, then those that must pass."""
    named = [("wrong", example.wrong), ("right", example.right)]
    named += [(f"helped{i}", steps) for i, steps in enumerate(example.helped)]
    return [Case(f"{family}/example/{example.rule}/{name}", family, tuple(steps), "example") for name, steps in named]


def oldest_release_with(steps):
    """The first major release that has every enumerator of a scenario."""
    values = [v for step in steps for arg in step.args for v in (arg if isinstance(arg, list) else [arg])]
    return max((ENUMERATOR_SINCE[value] for value in values if isinstance(value, str)), default=0)


def cases_of(family, seed=0):
    module = module_of(family)
    found = []
    for name, steps in getattr(module, "SCENARIOS", {}).items():
        since = max(getattr(module, "SINCE", {}).get(name, 0), oldest_release_with(steps))
        found += [replace(case, since=since) for case in variations(family, name, steps, seed)]
    for name, steps in getattr(module, "CASES", {}).items():
        found.append(Case(f"{family}/{name}", family, tuple(steps), "written"))
    return found
