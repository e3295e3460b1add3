"""A recording's notes on what it lacks reach whoever reads it, in whatever form."""

import json

import pytest
from elf_image import Image
from estimated_profile import Profile
from perf_data import NOTES_ENTRY, Recording

NOTE = "the heap is untracked in app: it is shy"
TEXT_COMMANDS = ["report", "annotate", "layout", "sharing", "diff perf.data perf.data"]


@pytest.fixture
def profile(build):
    return Profile(Image(build("mcol.c", "gcc", "-O0 -g"))).access(3, 0)


@pytest.mark.parametrize("command", TEXT_COMMANDS)
def test_each_form_has_the_notes_once(memprof, profile, command):
    profile.notes(NOTE, "second").save(memprof)
    text = memprof.run(*command.split())
    (line,) = (line for line in text.stdout.splitlines() if NOTE in line)
    assert line.startswith("# Note") and ": second." in text.stdout and NOTE not in text.stderr

    document = memprof.run(*command.split(), "--json")
    notes = [{"recording": "perf.data", "text": text} for text in (NOTE, "second")]
    assert json.loads(document.stdout)["notes"][:2] == notes and NOTE not in document.stderr

    for form in "--jsonl", "-x,":
        table = memprof.run(*command.split(), form)
        assert f"warning: perf.data: {NOTE}\n" in table.stderr and NOTE not in table.stdout


@pytest.mark.parametrize(
    "command", ["script", "script --json", "export -o a.folded", "export -o a.pprof"]
)
def test_output_with_no_heading_warns(memprof, profile, command):
    profile.notes(NOTE).save(memprof)
    done = memprof.run(*command.split())
    assert done.stderr.count(NOTE) == 1 and NOTE not in done.stdout


@pytest.mark.parametrize("command", TEXT_COMMANDS[:-1])
def test_a_recording_with_no_samples_has_its_notes(memprof, command):
    Recording().notes(NOTE).save(memprof)
    assert NOTE in memprof.run(command).stdout


def test_merged_recordings_say_whose_a_note_is(memprof, profile):
    names = [profile.notes(NOTE, f"of {i}").save(memprof, f"{i}.data") for i in range(30)]
    lines = memprof.run("report", "-i", *names).stdout.splitlines()
    assert lines[:2] == [f"# Note on 0.data and 29 more: {NOTE}.", "# Note on 0.data: of 0."]
    assert lines[20].endswith("11 more.")
    assert len(memprof.report("-i", *names)["notes"]) == 60


def test_a_note_is_only_text(memprof, profile):
    profile.notes(b"a\x1b[2J\n%s\xff").save(memprof)
    shown = "a\\x1b[2J\\x0a%s\\xff"
    assert shown in memprof.run("report").stdout and shown in memprof.run("script").stderr
    assert memprof.report()["notes"][0]["text"] == "a\x1b[2J\n%s\\xff"


@pytest.mark.parametrize(
    "count, size, text",
    [(2**32 - 1, 2, b"a\0"), (1, 8, b"12345678"), (1, 99, b"a\0"), (1, 0, b"")],
)
def test_damaged_notes_cost_a_warning(memprof, profile, count, size, text):
    profile.trailer[NOTES_ENTRY] = profile.pack("II", count, size) + text
    profile.save(memprof)
    done = memprof.run("report", "--json")
    document = json.loads(done.stdout)
    assert "warning" in done.stderr and document["notes"] == []
    assert document["events"][0]["samples"] == 3


@pytest.mark.parametrize("options", [["-q"], ["-z0"]])
def test_the_recorder_warns_once_and_stores_it(memprof, build, options):
    static = build("record_tasks.c", "gcc", "-O1 -static -pthread")
    done = memprof.run("rec", *options, "--source", "faults", static, "touch", 5)
    (note,) = memprof.report()["notes"]
    assert "the heap is untracked" in note["text"]
    assert f"warning: {note['text']}\n" in done.stderr and done.stderr.count(note["text"]) == 1


def test_a_gap_that_was_asked_for_is_stored_without_a_warning(memprof):
    assert memprof.record("--no-heap", "true").stderr == ""
    assert "--no-heap" in memprof.run("report").stdout
