"""`install` and `uninstall` never lose or overwrite NVIDIA's DLL."""

import contextlib

import pytest

from .wine import WINDOWS_BUILD, ZERO_BATCH, dll, proxy, renamed, windows_path

FRONT, RENAMED = dll(9), renamed(9)
NEW, OLD = f"{FRONT}.new", f"{RENAMED}.old1"


class Files:
    """Writes and reads the folder as {file name: what it holds}."""

    def __init__(self, folder, programs):
        self.folder = folder
        ours = proxy(9).read_bytes()
        self.contents = {
            "nvidia": programs.stand_in(9).read_bytes(),
            "newer nvidia": programs.stand_in(9, 92900).read_bytes(),
            "future nvidia": programs.stand_in(9, flags=["-DFROM_THE_FUTURE"]).read_bytes(),
            "nvidia 8": programs.stand_in(8).read_bytes(),
            "proxy": ours,
            "proxy 8": proxy(8).read_bytes(),
            "older proxy": ours + b"\0",
            "half a proxy": ours[: len(ours) // 2],
            "text": b"version https://git-lfs.github.com/spec/v1\n",
        }

    def write(self, state):
        for name, kind in state.items():
            (self.folder / name).write_bytes(self.contents[kind])

    def read(self):
        kinds = {contents: kind for kind, contents in self.contents.items()}
        return {path.name: kinds.get(path.read_bytes()) for path in self.folder.iterdir()}


@pytest.fixture
def files(folder, programs):
    return Files(folder, programs)


ORIGINAL = {FRONT: "nvidia"}
INSTALLED = {FRONT: "proxy", RENAMED: "nvidia"}
UPGRADED = {FRONT: "newer nvidia", OLD: "nvidia"}
UPGRADE_INSTALLED = {FRONT: "proxy", RENAMED: "newer nvidia", OLD: "nvidia"}
# Each state, with what `install` and what `uninstall` make of it.
STATES = {
    "untouched": (ORIGINAL, INSTALLED, ORIGINAL),
    "installed": (INSTALLED, INSTALLED, ORIGINAL),
    "stopped while copying": (ORIGINAL | {NEW: "half a proxy"}, INSTALLED, ORIGINAL),
    "stopped between the renames": ({RENAMED: "nvidia", NEW: "proxy"}, INSTALLED, ORIGINAL),
    "older proxy": ({FRONT: "older proxy", RENAMED: "nvidia"}, INSTALLED, ORIGINAL),
    "upgrade replaced the proxy": ({FRONT: "newer nvidia", RENAMED: "nvidia"}, UPGRADE_INSTALLED, UPGRADED),
    "stopped after setting aside": (UPGRADED | {NEW: "proxy"}, UPGRADE_INSTALLED, UPGRADED),
    "second upgrade": (
        {FRONT: "nvidia", RENAMED: "newer nvidia", OLD: "nvidia 8"},
        INSTALLED | {OLD: "nvidia 8", f"{RENAMED}.old2": "newer nvidia"},
        ORIGINAL | {OLD: "nvidia 8", f"{RENAMED}.old2": "newer nvidia"},
    ),
    "two releases": (
        ORIGINAL | {dll(8): "nvidia 8"},
        INSTALLED | {dll(8): "proxy 8", renamed(8): "nvidia 8"},
        ORIGINAL | {dll(8): "nvidia 8"},
    ),
}


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_either_command_finishes_from_any_state(launcher, files, folder, state, command):
    before, after_install, after_uninstall = STATES[state]
    files.write(before)
    run = launcher(command, folder)
    assert (run.status, run.err) == (0, "")
    assert files.read() == (after_install if command == "install" else after_uninstall)


def test_a_program_that_loads_every_dll_by_path_is_explained(launcher, load, files, folder):
    files.write(ORIGINAL)
    launcher("install", ".", cwd=folder)
    assert ZERO_BATCH in load(folder / FRONT, "zero_batch").err


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({FRONT: "future nvidia", dll(8): "nvidia 8"}, "2 names that the proxy lacks: cudnnTeleport, cudnnTimeTravel"),
        ({FRONT: "text"}, "is not a DLL"),
        ({FRONT: "proxy"}, "NVIDIA's DLL is not beside it"),
        ({FRONT: "nvidia", RENAMED: "proxy"}, "is cudnn-explain's proxy"),
        ({}, "holds no cudnn64_9.dll"),
    ],
)
def test_install_refuses_and_changes_nothing(launcher, files, folder, state, reason):
    files.write(state)
    run = launcher("install", folder)
    assert run.status == 1
    assert reason in run.err
    assert files.read() == state


def test_uninstall_removes_a_proxy_that_was_dropped_in(launcher, files, folder):
    files.write({FRONT: "proxy"})
    assert launcher("uninstall", folder).status == 0
    assert files.read() == {}


def test_the_shipped_proxies_are_not_uninstalled(launcher):
    assert "own folder" in launcher("uninstall", WINDOWS_BUILD).err
    assert proxy(9).exists()


@contextlib.contextmanager
def holding(wine, programs, *arguments, **variables):
    with wine.start(programs.loading(), *arguments, "hold", **variables) as client:
        assert "holding\n" in iter(client.stdout.readline, "")
        yield


@pytest.mark.parametrize(
    ("command", "state", "held"),
    [("install", ORIGINAL, FRONT), ("uninstall", INSTALLED, FRONT), ("uninstall", INSTALLED, RENAMED)],
)
def test_an_open_file_stops_either_command(wine, programs, launcher, files, folder, command, state, held):
    files.write(state)
    with holding(wine, programs, "none.dll", "open_dll", OPEN_FILE=windows_path(folder / held)):
        run = launcher(command, folder)
    assert run.status == 1
    assert "close the programs" in run.err
    assert files.read() == state


def test_uninstall_waits_for_a_program_that_has_loaded_the_proxy(wine, programs, launcher, files, folder):
    files.write(INSTALLED)
    with holding(wine, programs, folder / FRONT, "valid"):
        assert "close the programs" in launcher("uninstall", folder).err
        assert files.read() == INSTALLED
    assert launcher("uninstall", folder).status == 0
    assert files.read() == ORIGINAL
