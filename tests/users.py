"""A user's side of things: a clean environment, and a Python program that makes a wrong call."""

import os
import subprocess

import pytest

from apigen.api import ROOT
from sweep import installed

REPORT = "cudnn-explain: error["


def environment(**variables):
    kept = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD" and not k.startswith("CUDNN_EXPLAIN_")}
    return kept | {name: str(value) for name, value in variables.items()}


def with_package(**variables):
    return environment(PYTHONPATH=ROOT / "python", **variables)


def run(*command, env=None, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), env=env or environment(), capture_output=True, text=True, timeout=300, **options
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def library(major=9):
    if installed.cudnn_library(major) is None:
        pytest.skip(f"cuDNN {major} is not installed")
    return installed.cudnn_library(major)


def defining_wrong_call(major=9):
    """Python source that defines wrong_call(batch), which cuDNN rejects for a batch below 1."""
    return f"""
import ctypes
cudnn = ctypes.CDLL({str(library(major))!r})
tensor = ctypes.c_void_p()
cudnn.cudnnCreateTensorDescriptor(ctypes.byref(tensor))
def wrong_call(batch=-7):
    return cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, batch, 3, 4, 5)
"""


def making_wrong_call(major=9):
    return defining_wrong_call(major) + "wrong_call()\n"


def assert_explained(text, count=1):
    headlines = [line for line in text.splitlines() if line.startswith(REPORT)]
    assert len(headlines) == count, text
    assert all("-7" in line for line in headlines), text


def assert_one_line(done, *words):
    assert done.returncode != 0
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert all(word in done.stderr for word in words), done.stderr
