"""Reads cudnn-explain's reports from Python, and shows them in notebooks.

The shim has to be loaded when the process starts, so importing this package can't switch it on: see `is_active`.
"""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator

from . import _shim
from ._notebook import load_ipython_extension, unload_ipython_extension

__all__ = [
    "NotActiveWarning",
    "expected_failures",
    "is_active",
    "last",
    "load_ipython_extension",
    "unload_ipython_extension",
]


class NotActiveWarning(UserWarning):
    """This process was started without cudnn-explain, so nothing is explained."""


class _Report(str):
    def __repr__(self) -> str:
        """A prompt shows the report as it reads, not as a string literal."""
        return str(self)


def is_active() -> bool:
    """Whether this process runs under cudnn-explain, at a level other than `off`."""
    return _shim.SHIM is not None and _shim.SHIM.is_active()


def last() -> str | None:
    """The latest error or warning of any thread, or None."""
    text = _shim.SHIM.latest() if _shim.SHIM is not None else None
    return _Report(text.rstrip()) if text is not None else None


@contextlib.contextmanager
def expected_failures() -> Iterator[None]:
    """Calls that fail on this thread inside the block are no errors. `last` still explains them."""
    if _shim.SHIM is None:
        yield
        return
    _shim.SHIM.begin_expected_failures()
    try:
        yield
    finally:
        _shim.SHIM.end_expected_failures()


if _shim.SHIM is None:
    warnings.warn(
        "cudnn-explain is not loaded in this process, and an import is too late to load it. Start the program with "
        "`cudnn-explain python ...`. For a notebook, run `cudnn-explain install-kernel` and switch to that kernel.",
        NotActiveWarning,
        stacklevel=2,
    )
