"""The unwinder at every instruction of a program, against the calls that were really made."""

import json
import re
import subprocess

import pytest
from conftest import BUILD, IS_ARM64

PROTECTED = "-mbranch-protection=standard" if IS_ARM64 else "-fcf-protection -Wl,-z,ibtplt"
VIEWS = ("whole_dump", "short_dump", "frame_pointers")
# glibc describes no frame for the last instructions of clone, where parent and child part.
STEPS_IN_CLONE = 8


def step_through(program):
    command = [BUILD / "tests/accuracy/unwind_steps", "0", "100000", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout)
    assert IS_ARM64 or counts["compared_with_libunwind"] > 1000
    assert counts["differing"] == 0, done.stderr
    assert [counts[view]["wrong"] for view in VIEWS] == [0, 0, 0], done.stderr
    assert counts["whole_dump"]["unreliable"] == 0, done.stderr
    return counts


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-O0"),
        ("gcc", "-O2"),
        ("gcc", "-O2 -static"),
        ("gcc", f"-O2 {PROTECTED}"),
        ("clang", "-O2 -fuse-ld=lld"),
        ("clang", "-O1 -g -fno-asynchronous-unwind-tables -fno-unwind-tables"),
    ],
)
def test_every_instruction_has_its_true_callers(build, compiler, flags):
    counts = step_through(build("stack_shapes.c", compiler, f"{flags} -pthread"))
    assert counts["whole_dump"]["truncated"] <= STEPS_IN_CLONE
    # Only the signal trampoline's two instructions need memory to find their own frame.
    assert counts["short_dump"]["without_cfa"] <= STEPS_IN_CLONE + 2


def test_code_without_call_frame_rules_is_unwound_by_its_instructions(build):
    program = build("stack_shapes.c", "gcc", "-O2 -fno-asynchronous-unwind-tables -pthread")
    counts = step_through(program)["whole_dump"]
    assert counts["truncated"] < 0.007 * counts["complete"]


def test_a_stack_is_cut_short_while_an_exception_is_handed_over(build):
    program = build("stack_throws.cpp", "g++", "-O2")
    command = [BUILD / "tests/accuracy/unwind_steps", "0", "100000", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    counts = json.loads(done.stdout)
    assert [counts[view]["wrong"] for view in VIEWS] == [0, 0, 0]
    assert set(re.findall(r"an early end at (.*)\+", done.stderr)) == {"libgcc_s.so.1"}
    whole = counts["whole_dump"]
    # How long the handing over takes is up to libgcc: in gcc 14's, 13% of this program's steps.
    assert 0 < whole["truncated"] < 0.2 * whole["complete"] and not whole["unreliable"]
