"""Runs the commands of doc/guide.md, one investigation at a time."""

import os
import re
import subprocess

import pytest
from bursts_support import assert_measured, repeated_if_unmeasured
from conftest import BUILD, ROOT, require, require_sampling

SECTIONS = re.split(r"^## ", (ROOT / "doc" / "guide.md").read_text(), flags=re.M)[1:]
# What a command prints whenever bursts have had their turn, where the guide shows it.
CERTAIN = re.compile(r"^# Next: .*|^# Total: |^# (?:Before|After): .*|uses \d+ of the \d+", re.M)

pytestmark = [pytest.mark.system_debug_files, pytest.mark.unsanitized]


def steps(section):
    """Each command, with the output that the guide shows."""
    for block in re.findall(r"^```console\n(.*?)^```", section, re.M | re.S):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            yield step.split("\n", 1)


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.split("\n")[0])
def test_commands_print_what_the_guide_shows(memprof, section):
    require("cc")
    require_sampling()
    (memprof.directory / "tests").symlink_to(ROOT / "tests")
    (memprof.directory / "build").mkdir()
    run_section(memprof, section)


def costliest_function(memprof):
    """In the ledger, which one that is depends on the speed of the machine's RAM."""
    return memprof.rows("symbol")[0]["symbol"]


@repeated_if_unmeasured
def run_section(memprof, section):
    commands = list(steps(section))
    assert "memprof rec" in commands[1][0] and "memprof diff" in commands[-1][0]
    for command, shown in commands:
        done = subprocess.run(
            ["sh", "-c", command],
            cwd=memprof.directory,
            env={**memprof.environment, "PATH": f"{BUILD}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        if command.startswith("memprof rec"):
            assert done.stdout == shown
        for line in CERTAIN.findall(shown):
            if line.endswith("annotate count_entries"):
                line = line.replace("count_entries", costliest_function(memprof))
            assert_measured(line in done.stdout, f"{line} is not in:\n{done.stdout}")
