"""What `record` says of how its command ended: killed by a signal, or with children left."""

import contextlib
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import default_interrupts, require_sampling, wait_until

QUICK = ("--source", "faults", "--call-graph", "none", "--no-store")


@pytest.fixture
def parent(build):
    return build("record_children.c", "gcc", "-O1 -pthread")


def notes(memprof, word):
    return [note["text"] for note in memprof.report("-s", "pid")["notes"] if word in note["text"]]


@contextlib.contextmanager
def started(memprof, *command):
    """Its input stays open meanwhile, and its stderr is the file `said`."""
    require_sampling()
    with open(memprof.directory / "said", "w") as said, subprocess.Popen(
        list(map(str, command)),
        cwd=memprof.directory,
        env=memprof.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=said,
        text=True,
        preexec_fn=default_interrupts,
    ) as process:
        yield process


def recorder(memprof, *arguments):
    return started(memprof, memprof.path, "record", "-q", *QUICK, *arguments)


def said(memprof):
    return (memprof.directory / "said").read_text()


@pytest.mark.parametrize("mode", ["plain", "daemon", "thread"])
def test_a_child_that_runs_on_is_named_and_left_alone(memprof, parent, mode):
    with recorder(memprof, parent, mode) as process:
        pid = int(process.stdout.readline())
        assert process.wait(60) == 0
        process.stdin.close()
        assert process.stdout.read() == "unharmed\n"
    (note,) = notes(memprof, "outlived")
    assert note.startswith("1 child outlived") and note.endswith(f": left behind (pid {pid})")
    assert said(memprof) == f"memprof: warning: {note}\n"


def test_an_orphan_gets_the_parent_that_it_would_get_alone(memprof, parent):
    def new_parent(process):
        pid = int(process.stdout.readline())
        assert process.stdout.readline() == "gone\n"
        return re.search(r"PPid:\t(\d+)", Path(f"/proc/{pid}/status").read_text())[1]

    command = "sh", "-c", '"$0" plain; echo gone; read line', parent
    with started(memprof, *command) as alone, recorder(memprof, *command) as recorded:
        assert new_parent(recorded) == new_parent(alone)


def test_many_children_are_counted(memprof, parent):
    with recorder(memprof, "--no-heap", "env", "-i", parent, "crowd") as process:
        pids = {process.stdout.readline().strip() for _ in range(8)}
        process.wait(60)
    (note,) = notes(memprof, "outlived")
    assert note.startswith("8 children") and note.endswith("and 3 more")
    assert len(pids & set(re.findall(r"pid (\d+)", note))) == 5


def test_a_child_s_name_is_only_text(memprof, parent):
    with recorder(memprof, parent, "odd") as process:
        process.wait(60)
    assert ": ) Z (\\x1b[2J\\x0a (pid " in said(memprof)
    assert ": ) Z (\x1b[2J\n (pid " in notes(memprof, "outlived")[0]


def test_children_that_have_ended_are_not_mentioned(memprof, parent):
    for command in [parent, "ended"], ["sh", "-c", "yes | head -1; true & wait"]:
        assert memprof.record(*QUICK, *command).stderr == ""
        assert memprof.report("-s", "pid")["notes"] == []


def test_the_children_of_an_attached_process_are_named(memprof, parent):
    with started(memprof, "sh", "-c", 'read line; exec "$0" daemon', parent) as target:
        with recorder(memprof, "-p", target.pid) as process:
            wait_until((memprof.directory / "memprof.data").exists)
            print(file=target.stdin, flush=True)
            pid = int(target.stdout.readline())
            assert process.wait(60) == 0
    assert notes(memprof, "outlived")[0].endswith(f": left behind (pid {pid})")


def no_core():
    default_interrupts()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.mark.parametrize("name", ["SIGSEGV", "SIGKILL", "SIGTERM", "SIGINT", "SIGPIPE", "SIGRTMAX"])
def test_a_fatal_signal_is_named(memprof, name):
    number = int(getattr(signal, name))
    command = "sh", "-c", f"kill -{number} $$"
    done = memprof.record(*QUICK, *command, status=128 + number, preexec_fn=no_core)
    (note,) = notes(memprof, "killed")
    assert f"killed by {f'signal {number}' if name == 'SIGRTMAX' else name} (" in note
    assert done.stderr == f"memprof: warning: {note}\n"


@pytest.mark.parametrize("limit", [0, 1 << 16])
def test_a_core_dump_is_mentioned_if_there_is_one(memprof, limit):
    def setup():
        os.chdir(memprof.directory)
        most = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (limit if most < 0 else min(limit, most), most))
        Path("/proc/self/coredump_filter").write_text("0")

    command = "sh", "-c", "kill -ABRT $$"
    with subprocess.Popen(command, preexec_fn=setup) as alone:
        ending = os.waitid(os.P_PID, alone.pid, os.WEXITED | os.WNOWAIT).si_code
    done = memprof.record(*QUICK, *command, status=134, preexec_fn=setup)
    assert ("dumped core" in done.stderr) == (ending == os.CLD_DUMPED)


def test_an_exit_status_is_no_signal(memprof):
    assert memprof.record(*QUICK, "sh", "-c", "exit 139", status=139).stderr == ""


def test_the_end_of_a_duration_is_no_death(memprof):
    assert memprof.record(*QUICK, "--duration", 0.05, "sleep", 1000).stderr == ""
    assert not notes(memprof, "killed")


def test_a_death_after_the_recording_is_still_told(memprof):
    script = "trap '' INT; echo ready; read line; kill -KILL $$"
    with recorder(memprof, "sh", "-c", script) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        wait_until(lambda: memprof.run("report", "-s", "pid", status=None).stderr == "")
        process.stdin.close()
        assert process.wait(60) == 137
    assert "killed by SIGKILL" in said(memprof)


@pytest.mark.parametrize("number, is_told", [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_only_an_interrupt_needs_no_warning(memprof, tasks, number, is_told):
    with recorder(memprof, tasks, "serve", 1) as process:
        assert process.stdout.readline() == "touched\n"
        process.send_signal(number)
        assert process.wait(60) == 128 + number
    assert number.name in notes(memprof, "killed")[0]
    assert (number.name in said(memprof)) == is_told
