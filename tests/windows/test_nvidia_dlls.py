"""In front of NVIDIA's own Windows DLLs. Descriptors need no GPU."""

import shutil

import pytest

from .wine import (
    BAD_PARAM,
    NEGATIVE_STRIDE,
    NOT_INITIALIZED,
    ZERO_BATCH,
    dll,
    exports,
    nvidia_folder,
    proxy,
    renamed,
    windows_path,
)

STEPS = ("version", "valid", "zero_batch", "negative_stride", "coefficient", "error_string")


@pytest.fixture(params=[9, 8])
def major(request):
    if not (nvidia_folder(request.param) / dll(request.param)).exists():
        pytest.skip(f"NVIDIA's DLLs are not in {nvidia_folder(request.param)}; .ci/windows downloads them")
    return request.param


@pytest.fixture
def cudnn(major, folder):
    """A folder like torch\\lib."""
    for path in nvidia_folder(major).glob("cudnn_*.dll"):
        (folder / path.name).symlink_to(path)
    shutil.copy(nvidia_folder(major) / dll(major), folder)
    return folder


def test_the_export_lists_match(major):
    ours = {name for name in exports(proxy(major)) if not name.startswith("cudnn_explain")}
    assert ours == exports(nvidia_folder(major) / dll(major))


@pytest.mark.parametrize("binding", ["import library", "LoadLibrary"])
def test_after_install_the_program_gets_the_same_answers_and_the_reasons(
    wine, programs, launcher, cudnn, major, binding
):
    client = [programs.linked(major)] if binding == "import library" else [programs.loading(), cudnn / dll(major)]
    before = wine.run(*client, *STEPS, path=[cudnn])
    assert before.out[1:4] == ["status 0", *[f"status {BAD_PARAM[major]}"] * 2]
    assert launcher("install", cudnn).status == 0
    after = wine.run(*client, *STEPS, path=[cudnn])
    assert (after.status, after.out) == (0, before.out)
    assert ZERO_BATCH in after.err
    assert NEGATIVE_STRIDE in after.err
    assert windows_path(cudnn / renamed(major)) in after.err
    assert launcher("uninstall", cudnn).status == 0
    assert (cudnn / dll(major)).read_bytes() == (nvidia_folder(major) / dll(major)).read_bytes()


def test_a_chosen_dll_finds_its_parts_although_its_folder_is_not_on_path(load, cudnn, major):
    run = load(proxy(major), "zero_batch", "negative_stride", CUDNN_EXPLAIN_LIBRARY=windows_path(cudnn / dll(major)))
    assert run.out == [f"status {BAD_PARAM[major]}"] * 2


def test_a_dll_without_its_parts_gives_a_message_where_it_would_end_the_process(load, folder, major):
    shutil.copy(nvidia_folder(major) / dll(major), folder / renamed(major))
    shutil.copy(proxy(major), folder)
    run = load(folder / dll(major), "valid")
    assert (run.status, run.out) == (0, [f"status {NOT_INITIALIZED[major]}"])
    assert f"{renamed(major)} needs cudnn_" in run.err
