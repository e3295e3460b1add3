"""Includes point one way: a folder includes only itself and the folders listed before it."""

import re

import pytest
from conftest import ROOT

LAYERS = [
    "dwarfvars",
    "base",
    "sample",
    "source",
    "perfdata",
    "arch",
    "binary",
    "process",
    "flow",
    "unwind",
    "recover",
    "resolve",
    "analyze",
    "present",
    "record",
    "replay",
    "preload",
    "cli",
]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">/]+)/', re.MULTILINE)


def forbidden_includes(layer, text):
    """A path that starts with ".." could lead anywhere, so it is forbidden too."""
    forbidden = {"..", *LAYERS[LAYERS.index(layer) + 1 :]}
    return forbidden.intersection(INCLUDE.findall(text))


def test_the_check_tells_the_directions_apart():
    text = '#include "base/vec.h"\n#include <sys/stat.h>\n#include "cli/a.h"\n#include "../b.h"\n'
    assert forbidden_includes("binary", text) == {"cli", ".."}
    assert forbidden_includes("cli", text) == {".."}


def test_every_folder_has_its_place():
    assert {path.name for path in (ROOT / "src").iterdir()} <= set(LAYERS)


@pytest.mark.parametrize(
    "folder",
    sorted([*ROOT.glob("src/*"), *ROOT.glob("dwarfvars")]),
    ids=lambda folder: folder.name,
)
def test_includes_point_one_way(folder):
    for source in folder.rglob("*.[ch]"):
        assert not forbidden_includes(folder.name, source.read_text()), source
