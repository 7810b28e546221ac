import functools
import shutil
import subprocess
from pathlib import Path

import pytest

from apigen.api import ROOT

from .wine import COMPILER, LAUNCHER, NATIVE, VERSIONS, WINDOWS_BUILD, Wine, dll, proxy, renamed


@pytest.fixture(scope="session", autouse=True)
def windows_build():
    if not LAUNCHER.exists():
        pytest.skip(f"there is no Windows build in {WINDOWS_BUILD}; .ci/windows makes one")
    for program in ("wine", COMPILER):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed; .ci/windows installs it")


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    wine = Wine(tmp_path_factory.mktemp("wine"))
    wine.control("wineserver", "--persistent")
    wine.control("wineboot", "--init")
    yield wine
    wine.control("wineserver", "--kill")
    wine.control("wineserver", "--wait")
    shutil.rmtree(wine.prefix)


class Programs:
    """The test's own Windows programs and DLLs, each built on first use."""

    def __init__(self, folder):
        self.folder = folder

    def build(self, name, *arguments, compiler=COMPILER):
        output = self.folder / name
        if not output.exists():
            subprocess.run([compiler, "-o", output, *arguments], check=True)
        return output

    def stand_in(self, major, version=None, flags=()):
        version = version or VERSIONS[major]
        name = f"stand_in_{version}{''.join(flags)}.dll"
        return self.build(name, "-shared", f"-DVERSION={version}", *flags, NATIVE / "stand_in_cudnn.c")

    def client(self, name, *arguments, **options):
        return self.build(name, "-municode", "-I", ROOT / "include", NATIVE / "client.c", *arguments, **options)

    @staticmethod
    def gcc_files():
        """The options with which Clang finds MinGW's libgcc."""
        return ["-L", Path(subprocess.check_output([COMPILER, "-print-libgcc-file-name"], text=True)).parent]

    def loading(self):
        return self.client("loading.exe")

    def linked(self, major):
        return self.client(f"linked{major}.exe", "-DLINKED", WINDOWS_BUILD / f"libcudnn64_{major}.dll.a")


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return Programs(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def folder(tmp_path):
    """Every test's files lie in a path with a space and letters that no one code page has."""
    path = tmp_path / "Zoë's 模型 (x86)"
    path.mkdir()
    yield path
    shutil.rmtree(tmp_path)


@pytest.fixture
def installed(folder, programs):
    """Fills the folder as `install` leaves it, and returns the proxy."""

    def fill(major=9):
        shutil.copy(programs.stand_in(major), folder / renamed(major))
        shutil.copy(proxy(major), folder)
        return folder / dll(major)

    return fill


@pytest.fixture
def load(wine, programs):
    """Runs the client that takes its DLL from LoadLibrary."""
    return functools.partial(wine.run, programs.loading())


@pytest.fixture
def launcher(wine):
    return functools.partial(wine.run, LAUNCHER)
