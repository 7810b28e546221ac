"""The IPython extension: each report shows in the cell that caused it, each time that cell is run."""

from __future__ import annotations

import collections
import json
import os
import sys
from typing import Any

from ._shim import SHIM, Finding

LOG = "CUDNN_EXPLAIN_LOG"


class _Cell:
    """Shows each distinct report once, since a loop can fail thousands of times."""

    def __init__(self) -> None:
        self._counts: collections.Counter[tuple[str, str]] = collections.Counter()
        self._log_reaches_cell = os.environ.get(LOG, "stderr").lower() in ("stderr", "stdout")

    def show(self, finding: Finding) -> None:
        key = finding.text.partition("\n")[0], json.dumps(json.loads(finding.json)["stack"])
        self._counts[key] += 1
        if self._counts[key] == 1 and not (finding.is_in_log and self._log_reaches_cell):
            print(finding.text, end="", file=sys.stderr, flush=True)

    def end(self, result: Any) -> None:
        # A kernel doesn't exit, which is when the errors that wait for the program's next move are written.
        if SHIM is not None and result is not None and result.error_in_exec is not None:
            SHIM.flush()
        counts, self._counts = self._counts, collections.Counter()
        for (headline, _), count in counts.items():
            if count > 1:
                print(f"{headline} ({count:,} times in this cell)", file=sys.stderr, flush=True)


_cells: dict[Any, _Cell] = {}


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext cudnn_explain`, which the kernel of `cudnn-explain install-kernel` does by itself."""
    if SHIM is None or not SHIM.is_active() or shell in _cells:
        return
    cell = _cells[shell] = _Cell()
    SHIM.listener = cell.show
    shell.events.register("post_run_cell", cell.end)
    # That kernel silences its own log, which the shim has read by now. Programs that a cell starts need theirs.
    if os.environ.get(LOG) == os.devnull:
        del os.environ[LOG]


def unload_ipython_extension(shell: Any) -> None:
    if SHIM is not None and shell in _cells:
        SHIM.listener = None
        shell.events.unregister("post_run_cell", _cells.pop(shell).end)
