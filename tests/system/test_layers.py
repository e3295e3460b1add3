"""Includes point one way: a folder includes only itself and the folders listed before it. And what
is an architecture's own stays in its folder."""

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
    "tracepoint",
    "process",
    "auxtrace",
    "flow",
    "unwind",
    "recover",
    "resolve",
    "analyze",
    "present",
    "preload",
    "record",
    "replay",
    "cli",
]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">/]+)/', re.MULTILINE)

# Names of x86, its registers, instructions and decoder, and what any architecture is told by.
ARCH_WORDS = re.compile(
    r"(?i:x86|amd64|i386|zydis|rdtsc|\btsc\b|_ia32_|intrin\.h|prfchw)"
    r"|\b[re](?:[abcd]x|[sd]i|[sbi]p)\b|%[fg]s\b|\bEM_[A-Z]|\b__asm|__aarch64__|arch/\w+/"
)
# What a CPU's events and debug registers mean goes by the CPU, which a recording names.
PMU_FILES = ("sample/", "source/", "record/events/", "record/refusal.c", "perfdata/recording.c")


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


@pytest.mark.parametrize(
    "text",
    [
        "#ifdef __x86_64__",
        "case R_X86_64_64:",
        "e_machine == EM_AARCH64",
        "__builtin_ia32_lfence()",
        "/* saves rbp */",
        '#include "arch/arm64/arm64.h"',
        "#include <Zydis/Zydis.h>",
    ],
)
def test_the_check_knows_an_architecture_s_words(text):
    assert ARCH_WORDS.search(text)


def test_only_its_own_folder_and_the_list_name_an_architecture():
    source = ROOT / "src"
    found = {}
    for path in (*source.rglob("*.[ch]"), *source.rglob("CMakeLists.txt")):
        name = str(path.relative_to(source))
        words = set(ARCH_WORDS.findall(path.read_text()))
        if name.startswith(PMU_FILES):
            words -= {"x86", "X86", "amd64"}
        if words and not re.match(r"arch/\w+/", name):
            found[name] = words
    assert found == {"arch/arch.c": {"x86"}}
