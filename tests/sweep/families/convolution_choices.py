"""Programs that go on after a refused workspace query. tests/test_algorithm_choice.py plays them to their exit."""

from ._convolution import ALGORITHMS, DATA, DIRECTIONS, FORWARD, PLAIN, find, query, run, suggest

LAYER = PLAIN.having(stride=2)


def asks(direction, *algorithms):
    return [query(direction, name).ignoring_failure() for name in algorithms]


REFUSED = asks(FORWARD, "FFT")
STORIES = {
    **{f"gives-up/{d}": asks(d, "FFT") for d in DIRECTIONS},
    **{f"walks/{d}": asks(d, *ALGORITHMS[d]) for d in DIRECTIONS},
    **{f"walks-backwards/{d}": asks(d, *reversed(ALGORITHMS[d])) for d in DIRECTIONS},
    "falls-back/by-suggestion": [*REFUSED, suggest(FORWARD)],
    "falls-back/by-timing": [*REFUSED, find(FORWARD)],
    "falls-back/by-running": [*REFUSED, run(FORWARD)],
    "falls-back/by-fusing": [*REFUSED, *LAYER.fused()],
    "gives-up/after-two": asks(FORWARD, "WINOGRAD_NONFUSED", "FFT"),
    "gives-up/after-a-suggestion": [suggest(FORWARD), *REFUSED],
    "gives-up/but-runs-backward": [*REFUSED, run(DATA)],
    "gives-up/on-another-layer": [*PLAIN.query(FORWARD, "FFT"), *LAYER.set_up(), *REFUSED],
    "runs-it-anyway": [*REFUSED, run(FORWARD, "FFT")],
}
CASES = {name: [*LAYER.set_up(), *steps] for name, steps in STORIES.items()}
