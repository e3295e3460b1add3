"""Every JSON output against its file in schemas/."""

import json
import subprocess

import pytest
from conftest import ROOT
from help_text import commands, fields
from odd_program import odd_program, record_hardware

jsonschema = pytest.importorskip("jsonschema")

SCHEMAS = ROOT / "schemas"
# The table that --jsonl prints.
MAIN_TABLES = {"layout": "members", "sharing": "lines"}

pytestmark = pytest.mark.system_debug_files


def closed(schema):
    """The files allow members that later releases add. Today's output may have none."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if schema.get("type") == "object" else inner


def load(command):
    return closed(json.loads((SCHEMAS / f"{command}.schema.json").read_text()))


def validate(value, schema):
    jsonschema.Draft202012Validator(schema).validate(value)


def paths_in_value(value, path=()):
    if isinstance(value, dict):
        for name, member in value.items():
            yield (*path, name)
            yield from paths_in_value(member, (*path, name))
    elif isinstance(value, list):
        for item in value:
            yield from paths_in_value(item, path)


def paths_in_schema(schema, path=()):
    for name, member in schema.get("items", schema).get("properties", {}).items():
        yield (*path, name)
        yield from paths_in_schema(member, (*path, name))


def check(memprof, command, *arguments):
    """Validates both forms of the output, and returns the paths of the members that it had."""
    schema = load(command)
    text = memprof.run(command, "--json", *arguments).stdout
    documents = [*map(json.loads, text.splitlines())] if command == "script" else [json.loads(text)]
    for document in documents[:: len(documents) // 60 + 1]:
        validate(document, schema)
    if command not in ("script", "doctor", "record"):
        lines = memprof.run(command, "--jsonl", *arguments).stdout.splitlines()
        assert [*map(json.loads, lines)] == documents[0][MAIN_TABLES.get(command, "rows")]
    return set(paths_in_value(documents))


@pytest.fixture
def recordings(memprof, build):
    """Page faults with heap blocks and stacks, the timer, PEBS, and no samples at all."""
    program = build("guide_orders.c")
    memprof.record("-o", "faults.data", "--source", "faults", "-c", 200, program, 1)
    memprof.record("-o", "timer.data", build("mcol.c", "gcc", "-O0 -g"), 2000)
    memprof.record("-o", "empty.data", "-c", 10**9, "true")
    return ["faults.data", "timer.data", record_hardware(memprof, odd_program(build)), "empty.data"]


def test_every_command_that_prints_json_has_a_valid_schema(memprof):
    names = {path.name.split(".")[0] for path in SCHEMAS.iterdir()}
    assert names == set(commands(memprof)) - {"export", "archive"}
    for name in names:
        jsonschema.Draft202012Validator.check_schema(load(name))


def test_the_files_are_what_the_script_writes(tmp_path):
    subprocess.run([ROOT / "scripts/schemas", tmp_path], check=True)
    for path in SCHEMAS.iterdir():
        assert path.read_text() == (tmp_path / path.name).read_text()


def test_output_has_exactly_the_members_of_the_schemas(memprof, recordings, build):
    every_key = ["--sort", ",".join(fields(memprof))]
    seen = {name: set() for name in ("script", "report", "annotate", "layout", "sharing", "diff")}
    for recording in recordings:
        for command in seen.keys() - {"diff"}:
            seen[command] |= check(memprof, command, "-i", recording)
        details = ["-g", "--show-total-period", "--top", 20]
        seen["report"] |= check(memprof, "report", "-i", recording, *every_key, *details)
        seen["sharing"] |= check(memprof, "sharing", "-i", recording, "-g")
        seen["diff"] |= check(memprof, "diff", recording, recording, *every_key, "--top", 20)
    for name in "before", "after":
        memprof.record("--source", "faults", "--no-heap", build("odd_names.c", name=name))
    for command in seen:
        seen[command] |= check(memprof, command)
    seen["record"] = check(memprof, "record", "--dry-run", "-e", "{cpu-clock,mem:0x1000/8:w}")
    for command, paths in seen.items():
        # Cost is a field, but as a key it groups nothing.
        assert set(paths_in_schema(load(command))) - paths <= {("rows", "cost")}, command


@pytest.mark.parametrize("table, member", [("rows", "samples"), ("events", "lost")])
def test_a_member_that_the_schema_lacks_is_noticed(memprof, build, table, member):
    report = memprof.report("-i", record_hardware(memprof, odd_program(build)))
    schema = load("report")
    del schema["properties"][table]["items"]["properties"][member]
    with pytest.raises(jsonschema.ValidationError, match=member):
        validate(report, schema)
