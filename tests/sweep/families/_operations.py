"""Single operations of the graph API as data, so that a case can change one tensor or setting coherently."""

import random
from dataclasses import dataclass, field, replace

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, INT32, NCHW, NHWC, Example
from ._graph import descriptor, graph_tensor, refs

INT64 = "CUDNN_DATA_INT64"
TRUE = ("BOOLEAN", 1)
IN_FLOAT = ("DATA_TYPE", FLOAT)


@dataclass(frozen=True)
class T:
    """A tensor. `more` holds further attributes."""

    dims: list
    type: str = HALF
    layout: str = NCHW
    more: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    """The descriptor that configures an operation."""

    kind: str
    attributes: dict


def scalar(data_type=FLOAT, rank=4):
    return T([1] * rank, data_type, more={"IS_BY_VALUE": TRUE})


@dataclass(frozen=True)
class Operation:
    """An attribute is a T, a list of them, Settings, (element type, values), or None to leave it out."""

    kind: str
    attributes: dict
    prefix: str | None = None

    def having(self, **changes):
        """A list of integers changes a tensor's dimensions, and a dict some of the settings."""
        attributes = dict(self.attributes)
        for key, new in changes.items():
            old = attributes.get(key)
            if isinstance(old, T) and isinstance(new, list):
                attributes[key] = replace(old, dims=new)
            elif isinstance(new, dict):
                attributes[key] = replace(old, attributes=old.attributes | new)
            else:
                attributes[key] = new
        return replace(self, attributes=attributes)

    @property
    def steps(self):
        steps, attributes = [], {}
        for key, value in self.attributes.items():
            name = "settings" if isinstance(value, Settings) else key.lower().replace("desc", "").strip("_")
            if isinstance(value, Settings):
                steps += descriptor(name, value.kind, **value.attributes)
                attributes[key] = refs(name)
            elif isinstance(value, T | list):
                tensors = {name: value} if isinstance(value, T) else {f"input{i}": t for i, t in enumerate(value)}
                for i, (label, t) in enumerate(tensors.items()):
                    uid = 10 * list(self.attributes).index(key) + i + 1
                    steps += graph_tensor(label, uid, t.dims, t.type, t.layout, **t.more)
                attributes[key] = refs(*tensors)
            else:
                attributes[key] = value
        prefix = f"OPERATION_{self.prefix or self.kind}"
        return steps + descriptor("op", f"OPERATION_{self.kind}", prefix, **attributes)


def tensor_changes(t):
    """Yields (label, a tensor that still finalizes)."""
    for axis, size in enumerate(t.dims):
        for new in {0, 1, size + 1, 2 * size} - {size}:
            yield f"[{axis}]={new}", replace(t, dims=[*t.dims[:axis], new, *t.dims[axis + 1 :]])
    yield "+axis", replace(t, dims=[*t.dims, 1])
    if len(t.dims) > 1:
        yield "-axis", replace(t, dims=t.dims[:-1])
    for data_type in {FLOAT, HALF, DOUBLE, BFLOAT16, INT8, INT32, INT64} - {t.type}:
        yield f"={data_type}", replace(t, type=data_type)
    yield "=layout", replace(t, layout=NHWC if t.layout == NCHW else NCHW)
    yield "=virtual", replace(t, more={"IS_VIRTUAL": TRUE})
    yield "=plain", replace(t, more={})


def changes_of(operation):
    for key, value in operation.attributes.items():
        yield f"{key}=None", key, None
        if isinstance(value, T):
            yield from ((f"{key}{label}", key, new) for label, new in tensor_changes(value) if new != value)


def variants(operations, most=60):
    """For each operation: itself, and a seeded sample of changes to one or two of its attributes."""
    cases = {}
    for name, operation in operations.items():
        changes = sorted(changes_of(operation), key=lambda change: change[0])
        generator = random.Random(name)
        chosen = [[change] for change in generator.sample(changes, min(most, len(changes)))]
        chosen += [generator.sample(changes, 2) for _ in range(most // 6)]
        cases[f"{name}/unchanged"] = operation.steps
        for group in chosen:
            label = ",".join(change[0] for change in group)
            cases[f"{name}/{label}"] = operation.having(**{key: new for _, key, new in group}).steps
    return cases


def example(rule, operation, helped=(), major=9, **changes):
    """The operation is right, and wrong with the changes. Each dict in `helped` mends the wrong one."""
    wrong = operation.having(**changes)
    return Example(rule, wrong.steps, operation.steps, [wrong.having(**mend).steps for mend in helped], major)
