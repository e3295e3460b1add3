"""Names with quotes, controls, invalid UTF-8 and a formula's first character, in every command."""

import csv
import io
import json
import os
import re
import shutil
import unicodedata

import pytest
from conftest import PROGRAMS, Memprof, tool
from elf_image import Image
from help_text import commands, fields
from odd_program import record_hardware

# ESC, a byte that is no UTF-8, line ends, DEL, the one-character CSI, and a right-to-left override.
ODD = b'"\x1b[2J,\xff\n\r\t\\\x7f' + "\x9b\u2028\u202e".encode()
TYPE = f"struct ={ODD.decode(errors='backslashreplace')}ty_"
LEADS = dict(type="=", first_member="+", second_member="-", variable="@", function="=", comment="=")
SOURCE, PROGRAM, LABEL = (os.fsdecode(lead + ODD) for lead in (b"@", b"+", b"="))
RECORDINGS = [f"={name}{os.fsdecode(ODD)}" for name in ("faults", "pebs")]
READERS = {
    "report": [[], ["-g"], ["--sort", "FIELDS"]],
    "script": [[], ["-g"], ["-F", "FIELDS,stack,alloc_stack"]],
    "annotate": [[], ["--all", "--dsos", "+*"]],
    "layout": [[]],
    "sharing": [[], ["--accesses"]],
    "diff": [[], ["--sort", "FIELDS"]],
}
REFUSED = {"report -g -x,", "sharing --accesses", "sharing --accesses --json"}


def with_odd_names(data):
    for role, lead in LEADS.items():
        odd = (lead.encode() + ODD + role[:2].encode()).ljust(24, b"_")
        data = data.replace(f"odd_{role}".ljust(24, "_").encode(), odd)
    return data


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    memprof = Memprof(tmp_path_factory.mktemp("odd"))
    source, plain, program = (memprof.directory / name for name in (SOURCE + ".c", "a", PROGRAM))
    shutil.copy(PROGRAMS / "odd_names.c", source)
    tool("gcc", "-O1", "-g", source, "-o", plain)
    image = Image(plain)
    shutil.copy(plain, program)
    for path in source, program:
        path.write_bytes(with_odd_names(path.read_bytes()))
    recorded = memprof.run("rec", "--source", "faults", "-o", RECORDINGS[0], program, LABEL)
    assert_harmless(recorded.stderr)
    record_hardware(memprof, image, RECORDINGS[1], program, LABEL)
    memprof.every_field = ",".join(fields(memprof))
    return memprof


def assert_harmless(text):
    controls = {c for c in set(text) if unicodedata.category(c) in ("Cc", "Cf", "Zl")}
    assert controls <= {"\n"}, text


def output(memprof, *arguments, **options):
    done = memprof.run(*arguments, text=False, **options)
    assert_harmless(done.stdout.decode() + done.stderr.decode())
    return done.stdout.decode()


def outputs(memprof, command, *form):
    inputs = [word for name in RECORDINGS for word in ("-i", name)]
    for words in READERS[command]:
        if " ".join([command, *words, *form]) in REFUSED:
            continue
        words = [word.replace("FIELDS", memprof.every_field) for word in words]
        for chosen in [inputs[:2] * 2, inputs[2:] * 2] if command == "diff" else [inputs]:
            yield output(memprof, command, *chosen, *words, *form)


def test_every_reading_command_is_covered(memprof):
    assert set(commands(memprof)) == {*READERS, "record", "export", "doctor", "archive"}


def test_an_archive_keeps_the_names(odd):
    output(odd, "archive", "-i", RECORDINGS[0], "-o", "archive")
    rows = output(odd, "report", "-i", "archive", "--jsonl").splitlines()
    assert TYPE in {json.loads(row)["type"] for row in rows}


@pytest.mark.parametrize("command", READERS)
def test_text_shows_the_bytes(odd, command):
    for text in outputs(odd, command):
        assert "\\x1b" in text


@pytest.mark.parametrize("command", READERS)
def test_json_keeps_the_names(odd, command):
    for text in outputs(odd, command, "--jsonl"):
        rows = [json.loads(line) for line in text.splitlines()]
        assert TYPE in {row["type"] for row in rows}
    for text in outputs(odd, command, "--json") if command != "script" else ():
        assert TYPE in text_values(json.loads(text))


def text_values(document):
    tables = (table for table in document.values() if isinstance(table, list))
    return [value for table in tables for row in table for value in row.values()]


@pytest.mark.parametrize("command", READERS)
def test_no_cell_is_a_formula(odd, command):
    for text in outputs(odd, command, "-x,"):
        names, *rows = csv.reader(io.StringIO(text), strict=True)
        assert {len(row) for row in rows} == {len(names)}
        cells = {cell for row in rows for cell in row}
        assert [cell for cell in cells if re.match(r" *[=+@-](?!\d+$)", cell)] == []
        assert any(cell.startswith(("'=\"\\x1b[2J,\\xff", "'+\"\\x1b[2J,\\xff")) for cell in cells)


def test_a_leading_at_sign_is_no_symbol_version(odd):
    (row,) = odd.rows("variable", "-t", "store", "-i", RECORDINGS[1])
    assert row["variable"] == f"@{ODD.decode(errors='backslashreplace')}va_"


def test_folded_stacks_keep_one_line_each(odd):
    lines = output(odd, "export", "--format", "folded", "-i", RECORDINGS[0]).splitlines()
    assert all(re.fullmatch(r".+ \d+", line) for line in lines) and "\\x1b" in "".join(lines)


@pytest.mark.parametrize(
    "arguments",
    [
        ["report", "-i", LABEL],
        ["report", "--top", LABEL],
        ["report", "--sort", LABEL],
        ["report", LABEL],
        ["layout", "-i", RECORDINGS[0], "*odd*"],
        ["annotate", "-i", RECORDINGS[0], LABEL],
        ["record", f"./{LABEL}"],
        ["record", "--dry-run", "-e", LABEL],
    ],
)
def test_messages_are_harmless(odd, arguments):
    done = odd.run(*arguments, status=None, text=False)
    assert done.returncode != 0 and done.stderr
    assert_harmless(done.stderr.decode())
