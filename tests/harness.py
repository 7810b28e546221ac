"""Builds small programs, runs them with and without the shim, and collects what it reports."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from sweep import examples, installed

PROGRAMS = Path(__file__).parent / "programs"
MAJORS = pytest.mark.parametrize("major", [7, 8, 9])
needs_gpu = pytest.mark.skipif(not installed.has_gpu(), reason="needs a GPU")


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    findings: list

    @property
    def rules(self):
        return [finding["rule"] for finding in self.findings]


def cudnn(major):
    return installed.cudnn_library(major) or pytest.skip(f"cuDNN {major} is not installed: see docs/testing.md")


def environment(**variables):
    kept = {
        k: v for k, v in os.environ.items() if not k.startswith(("CUDNN_EXPLAIN_", "CUDNN_LOG", "NO_COLOR", "RANK"))
    }
    # cuDNN 8 finds its sub-libraries by name alone.
    folders = [str(path.parent) for path in [installed.cudnn_library(8)] if path] + [kept.get("LD_LIBRARY_PATH", "")]
    return kept | {"LD_LIBRARY_PATH": ":".join(filter(None, folders))} | {k: str(v) for k, v in variables.items()}


def run(*command, shim=True, cwd=None, **variables):
    """A lower-case keyword is a setting, as in level="info"; any other is a variable."""
    variables = {f"CUDNN_EXPLAIN_{k.upper()}" if k.islower() else k: v for k, v in variables.items()}
    with tempfile.NamedTemporaryFile() as findings:
        preload = {"LD_PRELOAD": installed.SHIM} if shim else {}
        env = environment(**{"CUDNN_EXPLAIN_JSON": findings.name} | preload | variables)
        done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, timeout=600)
        lines = findings.read().splitlines()
    return Run(done.returncode, done.stdout.decode(), done.stderr.decode(), [json.loads(line) for line in lines])


def launch(*arguments, **variables):
    return run(installed.LAUNCHER, *arguments, shim=False, **variables)


def compile_c(output, source, *flags, major=None, link=None):
    """Compiles against the real headers of `major`, and links to `link`."""
    command = ["cc", "-g", "-Wall", "-Werror", "-o", output, PROGRAMS / source, *flags]
    if major:
        root = next(folder for folder in cudnn(major).parents if (folder / "include").exists())
        command += [
            "-isystem",
            root / "include",
            "-isystem",
            (installed.BUILD / "cuda_include_dir").read_text().strip(),
        ]
    if link:
        command += [link, f"-Wl,-rpath,{link.parent}"]
    subprocess.run([*command, "-ldl"], check=True)
    return output


def assert_snapshot(rule, wrong, right, report):
    """For a rule whose example is no sequence of calls. EXPLAIN_RENEW=1 rewrites the snapshot."""
    text = f"== wrong\n{wrong}\n== right\n{right}\n== report\n{examples.without_places(report)}\n"
    path = examples.SNAPSHOTS / f"{rule}.txt"
    if os.environ.get("EXPLAIN_RENEW"):
        path.write_text(text)
    assert path.read_text() == text
