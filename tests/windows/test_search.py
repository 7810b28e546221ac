"""Which DLL the proxy forwards to, and what happens where there is none."""

import shutil

import pytest

from .wine import NOT_INITIALIZED, dll, proxy, renamed, windows_path


def place(source, path):
    path.parent.mkdir(exist_ok=True)
    shutil.copy(source, path)
    return path


def test_the_setting_comes_first_then_the_renamed_dll_then_the_search_path(load, programs, installed, folder):
    front = installed()
    chosen = place(programs.stand_in(9, 90100), folder / "chosen" / "any name.dll")
    on_path = place(programs.stand_in(9, 90200), folder / "on path" / dll(9))

    def version(**variables):
        return load(front, "version", path=[on_path.parent], **variables).out

    assert version(CUDNN_EXPLAIN_LIBRARY=f'"{windows_path(chosen)}"') == ["version 90100"]
    assert version(CUDNN_EXPLAIN_LIBRARY=windows_path(on_path.parent)) == ["version 90200"]
    assert version() == ["version 91900"]
    (folder / renamed(9)).unlink()
    assert version() == ["version 90200"]


def test_a_proxy_beside_the_program_passes_over_other_proxies(wine, programs, folder):
    client = place(programs.linked(9), folder / "app.exe")
    for path in (folder / dll(9), folder / renamed(9), folder / "other" / dll(9)):
        place(proxy(9), path)
    place(programs.stand_in(9), folder / "real" / dll(9))
    run = wine.run(client, "zero_batch", path=[folder, folder / "other", folder / "real"])
    assert run.out == ["status 2000"]
    assert run.err.count("cudnn-explain:") == 1


@pytest.mark.parametrize("major", [7, 8, 9])
def test_a_missing_dll_gives_one_message_and_failed_statuses(load, folder, major):
    front = place(proxy(major), folder / dll(major))
    run = load(front, "threads", "valid", "version", "error_string", path=[folder / "listed"])
    failed = f"status {NOT_INITIALIZED[major]}"
    assert (run.status, run.out) == (0, [failed, "version 0", "cudnn-explain can't load NVIDIA's cuDNN DLL"])
    assert run.err.count("cudnn-explain:") == 1
    assert f"    {windows_path(folder)}\n" in run.err
    assert f"    {windows_path(folder / 'listed')}\n" in run.err


def as_32_bit(image):
    machine = int.from_bytes(image[0x3C:0x40], "little") + 4
    return image[:machine] + b"\x4c\x01" + image[machine + 2 :]


WRONG_FILES = {
    "does not exist": None,
    "is cudnn-explain's proxy": lambda programs: proxy(9).read_bytes(),
    "is cuDNN 8.9.7, not 9": lambda programs: programs.stand_in(8).read_bytes(),
    "is not cuDNN": lambda programs: programs.loading().read_bytes(),
    "is not a DLL for 64-bit x86": lambda programs: as_32_bit(programs.stand_in(9).read_bytes()),
    "is not a DLL, or is damaged": lambda programs: programs.stand_in(9).read_bytes()[:3000],
}


@pytest.mark.parametrize("fault", WRONG_FILES)
def test_a_wrong_dll_is_named_and_no_other_is_taken_instead(load, programs, installed, folder, fault):
    wrong = folder / "wrong.dll"
    if contents := WRONG_FILES[fault]:
        wrong.write_bytes(contents(programs))
    run = load(installed(), "valid", CUDNN_EXPLAIN_LIBRARY=windows_path(wrong), CUDNN_EXPLAIN_LEVEL="off")
    assert (run.status, run.out) == (0, ["status 1001"])
    assert f"{windows_path(wrong)} {fault}" in run.err
