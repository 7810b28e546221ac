"""Works out from the verdicts what nulls, bad enumerators and unset descriptors lead to, for the API table."""

import json
from collections import defaultdict

from apigen.api import GENERATED, MAJORS
from apigen.outcomes import MISUSES

from . import installed, runs
from .cases import cases_of


def observations(case, verdict):
    """Yields ("function.parameter misuse", outcome)."""
    outcome, last = verdict["outcome"], verdict.get("step", len(case.steps))
    change = case.change
    if change and change.kind in MISUSES and outcome != "needs-gpu" and last >= change.step:
        key = f"{case.changed_step.function}.{change.parameter} {change.kind}"
        if outcome == "device-fault":
            yield key, "fault"
        elif last == change.step:
            yield key, outcome
        else:
            yield key, "ignored"
    if outcome == "accepted" and not verdict.get("statuses"):
        for step in case.steps:
            nulls = [param for param, value in zip(step.params, step.args, strict=True) if value is None]
            yield from ((f"{step.function}.{param.name} null", "ignored") for param in nulls)


def verdicts_of(family, major):
    cases = cases_of(family)
    recorded = runs.load_recording(family)["verdicts"] if major == 9 else {}
    found = {case.id: (case, recorded[case.key]) for case in cases if case.key in recorded}
    rest = [c for c in cases if c.id not in found and (c.change is None or c.change.kind in MISUSES)]
    found |= {result.case.id: (result.case, result.verdict) for result in runs.live(rest, major, shim=False)}
    for case, verdict in found.values():
        # A change proves nothing where the scenario fails without it.
        unchanged = found.get(f"{family}/{case.id.split('/')[1]}/valid", (None, {}))[1]
        if unchanged.get("outcome") not in ("rejected", "crash", "device-fault"):
            yield case, verdict


def measure(family):
    seen = defaultdict(lambda: defaultdict(set))
    for major in MAJORS:
        if installed.cudnn_library(major) is None:
            raise SystemExit(f"measuring needs cuDNN {major}: see docs/testing.md")
        for case, verdict in verdicts_of(family, major):
            for key, outcome in observations(case, verdict):
                seen[key][major].add(outcome)
    rows = [f"{json.dumps(key)}: {json.dumps({m: sorted(o) for m, o in seen[key].items()})}" for key in sorted(seen)]
    (GENERATED / "outcomes").mkdir(exist_ok=True)
    (GENERATED / f"outcomes/{family}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
