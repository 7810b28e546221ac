"""cudnn-explain.ini, as people write it."""

import codecs

import pytest

from .wine import ZERO_BATCH, renamed, windows_path

NOTEPAD = {
    "ANSI": lambda text: text.encode("cp1252"),
    "UTF-8": lambda text: text.encode(),
    "UTF-8 with BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16 LE": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


@pytest.fixture
def run_with(load, installed, folder):
    def run(contents, name="cudnn-explain.ini", **variables):
        (folder / name).write_bytes(contents)
        return load(installed(), "zero_batch", **variables)

    return run


@pytest.mark.parametrize("encoding", NOTEPAD)
def test_every_encoding_of_notepad_is_read(run_with, folder, encoding):
    run = run_with(NOTEPAD[encoding]("LOG=größe.log\r\nLEVEL=info\r\n"))
    assert run.err == ""
    assert "active in" in (folder / "größe.log").read_text("utf-8")


def test_loose_spelling_is_read(run_with, folder):
    lines = f"""[cudnn-explain]
        ; a comment
        # another
        \tlevel\t=  "Info"   ; and one after a value
        set CUDNN_EXPLAIN_LOG = run #2.log
        Json:\N{NO-BREAK SPACE}findings.json
        error-string =
        library = {renamed(9)}"""
    assert run_with(lines.encode(), "cudnn-explain.ini.txt").err == ""
    assert "active in" in (folder / "run #2.log").read_text("utf-8")
    assert (folder / "findings.json").exists()


def test_a_variable_wins_over_the_file(run_with):
    assert ZERO_BATCH in run_with(b"LEVEL=off", CUDNN_EXPLAIN_LEVEL="error").err


def test_bad_lines_are_named_and_the_rest_counts(run_with, folder):
    run = run_with(b"LEVEL=loud\r\nverbose\r\nLEVLE=info\r\nIGNORE=tensor-*\r\n")
    place = f"cudnn-explain: {windows_path(folder / 'cudnn-explain.ini')}, line"
    first, second, third = run.err.splitlines()
    assert first.startswith(f"{place} 1: CUDNN_EXPLAIN_LEVEL is 'loud', but takes off")
    assert second.startswith(f"{place} 2: 'verbose' is ignored")
    assert third.startswith(f"{place} 3: CUDNN_EXPLAIN_LEVLE is not a setting")


def test_a_file_that_is_not_text_is_named(run_with):
    run = run_with("LEVEL=off".encode("utf-32-le"))
    assert "this is not text" in run.err
    assert ZERO_BATCH in run.err
