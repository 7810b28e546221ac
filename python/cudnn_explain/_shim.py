"""The C API of include/cudnn_explain.h."""

from __future__ import annotations

import atexit
import ctypes
import sys
import threading
from collections.abc import Callable
from typing import NamedTuple


class Finding(NamedTuple):
    text: str
    json: str
    is_in_log: bool


class _CFinding(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("severity", ctypes.c_char_p),
        ("rule", ctypes.c_char_p),
        ("text", ctypes.c_char_p),
        ("json", ctypes.c_char_p),
        ("is_shown", ctypes.c_int),
    )


_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.POINTER(_CFinding), ctypes.c_void_p)


class Shim:
    def __init__(self, library: ctypes.CDLL) -> None:
        self.listener: Callable[[Finding], None] | None = None
        self._library = library
        self._library.cudnn_explain_last.restype = ctypes.c_char_p
        self._latest: bytes | None = None
        self._thread = threading.local()
        # The C API's last report is a thread's own, and PyTorch runs the backward pass on other threads.
        self._callback = _CALLBACK(self._receive)
        library.cudnn_explain_set_callback(self._callback, None)
        atexit.register(library.cudnn_explain_set_callback, None, None)

    def is_active(self) -> bool:
        return bool(self._library.cudnn_explain_is_active())

    def latest(self) -> str | None:
        self._catch_up()
        return self._latest.decode(errors="replace") if self._latest is not None else None

    def begin_expected_failures(self) -> None:
        self._library.cudnn_explain_begin_expected_failures()

    def end_expected_failures(self) -> None:
        self._library.cudnn_explain_end_expected_failures()
        self._catch_up()

    def flush(self) -> None:
        self._library.cudnn_explain_flush()

    def _catch_up(self) -> None:
        """Expected failures, and those from before the import, don't reach the callback."""
        own = self._library.cudnn_explain_last()
        if own != getattr(self._thread, "seen", None):
            self._latest = self._thread.seen = own

    def _receive(self, pointer: ctypes._Pointer[_CFinding], _user_data: int | None) -> None:
        finding = pointer.contents
        if finding.severity != b"info":
            self._latest = finding.text
            self._thread.seen = self._library.cudnn_explain_last()
        if self.listener is not None:
            self.listener(Finding(finding.text.decode(errors="replace"), finding.json.decode(), bool(finding.is_shown)))


def _find() -> Shim | None:
    if sys.platform != "linux":
        return None
    process = ctypes.CDLL(None)
    return Shim(process) if hasattr(process, "cudnn_explain_last") else None


SHIM = _find()
