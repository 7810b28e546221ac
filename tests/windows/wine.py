"""Builds Windows programs and runs them under Wine."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from sweep.installed import BUILD, DOWNLOADS

WINDOWS_BUILD = Path(os.environ.get("EXPLAIN_WINDOWS_BUILD", BUILD / "windows")).resolve()
LAUNCHER = WINDOWS_BUILD / "cudnn-explain.exe"
NATIVE = Path(__file__).parent / "native"
COMPILER = "x86_64-w64-mingw32-gcc-posix"
VERSIONS = {7: 7605, 8: 8907, 9: 91900}
BAD_PARAM = {7: 3, 8: 3, 9: 2000}
NOT_INITIALIZED = {7: 1, 8: 1, 9: 1001}
ZERO_BATCH = "error[tensor-empty-dimension]: the batch size (`n`) is 0"
NEGATIVE_STRIDE = "error[conv-stride]: the width stride (`v`) is -1"


def dll(major):
    return f"cudnn64_{major}.dll"


def renamed(major):
    return f"cudnn_real64_{major}.dll"


def proxy(major):
    return WINDOWS_BUILD / dll(major)


def nvidia_folder(major):
    """Where .ci/windows unpacks NVIDIA's DLLs."""
    return DOWNLOADS / f"cudnn{major}-windows"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def headers(path):
    return subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", path], text=True)


def exports(path):
    table = headers(path).split("[Ordinal/Name Pointer] Table")[1].split("\n\n")[0]
    return {line.split()[-1] for line in table.splitlines()[1:]}


def imports(path):
    return {name.lower() for name in re.findall(r"DLL Name: (\S+)", headers(path))}


@dataclass
class Run:
    status: int
    out: list[str]
    err: str


class Wine:
    def __init__(self, prefix):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CUDNN_")}
        self.prefix = prefix
        self.environment = inherited | {
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
            "LC_ALL": "C.UTF-8",
        }

    def control(self, *command):
        """Wine's services inherit these streams, so a pipe here would never close."""
        null = subprocess.DEVNULL
        subprocess.run(command, env=self.environment, stdin=null, stdout=null, stderr=null, timeout=300)

    def start(self, program, *arguments, path=(), cwd="/", **variables):
        variables["WINEPATH"] = ";".join(map(windows_path, path))
        words = [windows_path(word) if isinstance(word, Path) else word for word in (program, *arguments)]
        pipe = subprocess.PIPE
        environment = self.environment | variables
        return subprocess.Popen(
            ["wine", *words],
            env=environment,
            cwd=cwd,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
            errors="replace",
        )

    def run(self, program, *arguments, **options):
        with self.start(program, *arguments, **options) as process:
            try:
                out, err = process.communicate(timeout=120)
            finally:
                process.kill()
        return Run(process.returncode, out.splitlines(), err)
