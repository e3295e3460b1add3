"""The field `holder`, on programs whose every scene writes to one known object."""

import collections
import re

import pytest
from conftest import Memprof

# By scene. These need no tracked block.
FROM_CODE = {
    "global": "weights",
    "table": "tables[]",
    "thread_local": "scratch",
    "argument": "ranks",
    "tail_call": "depths",
    "stack_argument": "depths",
    "view": "ranks",
    "closure": "depths",
    "local_struct": "mesh.areas",
    "getter": "mesh.volumes",
    "own_vector": "flags",
    "two_pointers": "world->mesh->areas",
    "method": "world->mesh->volumes",
    "vector": "world->heights",
    "smart_pointer": "world->coarse->areas",
    "element": "world->rows[].cells",
    "inner_vector": "world->layers[]",
    "list": "world->queue",
    "tree": "world->tree",
    "pool": "piece",
    "virtual": "shapes[]->corners",
    "late_variable": "late.heights",
}
FROM_BLOCK = {
    "map": "world->index",
    "chosen": "ranks",
    "retargeted": "depths",
    "thread": "totals",
    "indirect_tail_call": "depths",
    "swapped_locals": "back|front",
    "swapped_members": "buffers.now|buffers.then",
}
RUST = {
    "slice": "ranks",
    "member": "world.heights",
    "element": "world.rows[].cells",
    "option": "world.spare.cells",
    "map": "world.index",
}


def holders_by_scene(memprof, *arguments):
    found = collections.defaultdict(set)
    for row in memprof.rows("symbol,kind,holder", *arguments):
        scene = re.search(r"\bin_(\w+)", row["symbol"] or "")
        if scene and row["kind"] in ("heap", "mapped"):
            found[scene[1]].add(row["holder"])
    return dict(found)


def only(names):
    return {scene: {name} for scene, name in names.items()}


@pytest.fixture(scope="module", params=["g++ -O2", "clang++ -O2", "g++ -O0"])
def scenes(request, build, tmp_path_factory):
    compiler, level = request.param.split()
    program = build("holders_scenes.cpp", compiler, f"{level} -g -pthread")
    memprof = Memprof(tmp_path_factory.mktemp("holders"))
    memprof.record("--source", "faults", program)
    memprof.record("--source", "faults", "--no-heap", "-o", "untracked.data", program)
    return memprof


def test_each_block_is_named_by_its_owner(scenes):
    found = holders_by_scene(scenes)
    # Whether the copy that is passed leads back to the original depends on the compiler.
    assert found.pop("temporary") in ({"early->areas"}, {"mesh->areas"})
    assert found == only(FROM_CODE | FROM_BLOCK)


def test_the_code_alone_names_untracked_memory(scenes):
    found = holders_by_scene(scenes, "-i", "untracked.data")
    assert {scene: found[scene] for scene in FROM_CODE} == only(FROM_CODE)
    assert found["chosen"] == {"depths|ranks"}
    # The stack does not show the function that exchanged the arguments, if it jumped.
    assert found["indirect_tail_call"] in ({"depths"}, {"values"})
    # What it was first given is no longer there.
    assert found["retargeted"] == {"moved.at"}


def test_a_filter_changes_no_holder(scenes):
    """The evidence for these is in samples that the filter drops, or in later ones."""
    for scene in "swapped_locals", "swapped_members", "retargeted":
        found = holders_by_scene(scenes, "--where", f"symbol=in_{scene}*")
        assert found == {scene: {FROM_BLOCK[scene]}}
    samples = scenes.samples("--where", "holder=totals")
    assert any(sample["symbol"].startswith("in_thread") for sample in samples)
    assert {sample["holder"] for sample in samples} == {"totals"}


def test_a_variable_has_no_holder(scenes):
    rows = [row for row in scenes.rows("kind,holder") if row["kind"] in ("global", "stack", "tls")]
    assert rows and not any(row["holder"] for row in rows)


def test_the_default_report_shows_the_holder_before_the_site(scenes):
    rows = scenes.report("--where", "symbol=in_global*", "--where", "kind=heap")["rows"]
    assert {row["holder"] for row in rows} == {"weights"}
    assert all(row["alloc_caller"].startswith("holders_scenes.cpp:") for row in rows)
    text = scenes.run("report", "--where", "symbol=in_global*").stdout
    assert re.search(r" weights @ holders_scenes.cpp:\d+.*\n.* in_global", text), text


def test_rust(memprof, build):
    memprof.record("--source", "faults", build("holders_scenes.rs", "rustc", "-O -g"))
    assert holders_by_scene(memprof) == only(RUST)
