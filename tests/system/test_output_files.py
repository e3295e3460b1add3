"""What `record` may replace, and recorders that share an output."""

import contextlib
import os
import stat
import subprocess
from pathlib import Path

import pytest
from conftest import require, require_sampling, wait_until
from perf_data import Recording

QUICK = ("--source", "faults", "--call-graph", "none")
QUICK += ("-c", "5", "-m", "256K", "--no-store", "--no-heap")
SOURCE = b"int main(void) { return 0; }\n"
FILE, OLD = "memprof.data", "memprof.data.old"


def files(memprof):
    """What each regular file holds, and where each link points."""
    return {
        path.name: os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in memprof.directory.iterdir()
        if path.is_symlink() or path.is_file()
    }


def lay_out(memprof, contents):
    for name, content in contents.items():
        if isinstance(content, str):
            (memprof.directory / name).symlink_to(content)
        else:
            (memprof.directory / name).write_bytes(content)


def labels(memprof):
    """The last word of the command in each recording, which must be finished."""
    found = {}
    for name in files(memprof):
        assert memprof.run("report", "-s", "pid", "-i", name).stderr == ""
        found[name] = memprof.report("-s", "pid", "-i", name)["recordings"][0]["command"].split()[
            -1
        ]
    return found


def record(memprof, label, *options):
    return memprof.record(*QUICK, *options, "true", label).stderr


class Recorder(subprocess.Popen):
    """Runs until `finish`. Its command prints its pid, and has the label as its last word."""

    def __init__(self, memprof, label, *options, prefix=()):
        require_sampling()
        script = "echo $$; read line || true"
        super().__init__(
            [*prefix, memprof.path, "record", *QUICK, *options, "sh", "-c", script, label],
            cwd=memprof.directory,
            env=memprof.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def wait_for_start(self):
        self.command_pid = int(self.stdout.readline())
        assert "memprof: " in self.stderr.readline()

    def finish(self):
        """The file that it says it wrote, and all that it said."""
        self.stdin.close()
        said = self.stderr.read()
        assert self.wait(60) == 0, said
        return said.split("samples to ")[1].split(" (")[0], said


@contextlib.contextmanager
def running(memprof, label, *options):
    with Recorder(memprof, label, *options) as recorder:
        recorder.wait_for_start()
        yield recorder


@pytest.mark.parametrize(
    "contents, options, named",
    [
        ({"app.c": SOURCE}, ("-o", "app.c"), "app.c"),
        ({FILE: SOURCE}, (), FILE),
        ({FILE: b"PERF"}, (), FILE),
        ({FILE: "link", "link": "app.c", "app.c": SOURCE}, (), FILE),
        ({FILE: Recording().as_file(), OLD: SOURCE}, (), OLD),
        ({FILE: Recording().as_file(), OLD: "app.c", "app.c": SOURCE}, (), OLD),
        ({FILE: "real", "real": Recording().as_file(), "real.old": SOURCE}, (), "real.old"),
    ],
    ids=["named", "default", "short", "links", "old", "linked old", "old behind a link"],
)
def test_only_a_recording_is_replaced(memprof, contents, options, named):
    lay_out(memprof, contents)
    done = memprof.record(*QUICK, *options, "echo", "ran", status=125)
    assert f"{named} is not a recording" in done.stderr and done.stdout == ""
    assert files(memprof) == contents


def test_neither_a_directory_nor_a_disk_is_replaced(memprof):
    lay_out(memprof, {FILE: Recording().as_file()})
    (memprof.directory / OLD).mkdir()
    assert "not a regular file" in memprof.record("true", status=125).stderr
    try:
        os.mknod(memprof.directory / "disk", stat.S_IFBLK | 0o600, os.makedev(0, 0))
    except PermissionError:
        pytest.skip("devices cannot be made here")
    assert "is a disk" in memprof.record("-o", "disk", "true", status=125).stderr


@pytest.mark.parametrize(
    "last",
    [Recording().as_file(), Recording(order=">").as_pipe(), b"PERFFILE" + bytes(96)],
    ids=["file", "swapped pipe", "early"],
)
def test_any_of_perfs_recordings_becomes_old(memprof, last):
    lay_out(memprof, {FILE: last, OLD: b""})
    (memprof.directory / FILE).chmod(0o400)
    assert record(memprof, "new") == ""
    assert files(memprof).keys() == {FILE, OLD} and files(memprof)[OLD] == last


def test_an_empty_file_is_replaced_and_leaves_old_alone(memprof):
    lay_out(memprof, {FILE: b"", OLD: SOURCE})
    with open(memprof.directory / FILE, "w"):
        assert record(memprof, "new") == ""
    assert files(memprof)[OLD] == SOURCE and memprof.rows("pid")


def test_a_link_to_nothing_stays(memprof):
    lay_out(memprof, {FILE: "real"})
    assert record(memprof, "new") == ""
    assert files(memprof)[FILE] == "real" and memprof.rows("pid", "-i", "real")


def test_a_descriptor_stands_for_its_file(memprof):
    with open(memprof.directory / FILE, "w") as file:
        options = (*QUICK, "-o", f"/dev/fd/{file.fileno()}", "true", "new")
        assert memprof.record(*options, pass_fds=[file.fileno()]).stderr == ""
        assert "no name" in memprof.record(*options, pass_fds=[file.fileno()], status=125).stderr
    assert labels(memprof) == {FILE: "new"}


@pytest.mark.parametrize("link, to", [(os.link, FILE), (os.symlink, FILE), (os.symlink, "kept")])
def test_a_link_as_old_gives_way(memprof, link, to):
    last, kept = Recording().as_file(), Recording().as_pipe()
    lay_out(memprof, {FILE: last, "kept": kept})
    link(memprof.directory / to, memprof.directory / OLD)
    assert record(memprof, "new") == ""
    found = files(memprof)
    assert (found[OLD], found["kept"], len(found)) == (last, kept, 3) and found[FILE] != last


def test_a_failed_start_leaves_both_files(memprof):
    contents = {FILE: Recording().as_file(), OLD: Recording().as_pipe()}
    lay_out(memprof, contents)
    memprof.record("./absent", status=127)
    memprof.record("-e", "absent", "true", status=125)
    assert files(memprof) == contents


def test_a_killed_recorder_holds_no_name_though_its_command_runs_on(memprof):
    with running(memprof, "killed") as killed:
        killed.kill()
        killed.wait()
        unfinished = files(memprof)[FILE]
        assert len(os.listdir(f"/proc/{killed.command_pid}/fd")) == 3
        assert record(memprof, "new") == ""
    assert files(memprof).keys() == {FILE, OLD} and files(memprof)[OLD] == unfinished


def test_later_recorders_take_names_of_their_own(memprof):
    record(memprof, "before")
    with running(memprof, "apples") as first:
        said = [record(memprof, label) for label in ("pears", "plums")]
        name, summary = first.finish()
    assert name == FILE and "goes to" not in summary
    pears, plums = (text.split("goes to ")[1].split(":")[0] for text in said)
    assert labels(memprof) == {FILE: "apples", OLD: "before", pears: "pears", plums: "plums"}


def test_a_name_of_its_own_replaces_nothing(memprof):
    with running(memprof, "apples"):
        # Without a command, the name has memprof's own pid.
        script = f'echo mine >{FILE}.$$; echo $$; exec "$@"'
        command = [memprof.path, "record", *QUICK, "-p", str(os.getpid()), "--duration", "0.01"]
        pid = subprocess.check_output(
            ["sh", "-c", script, "sh", *command], cwd=memprof.directory, env=memprof.environment
        )
    taken = f"{FILE}.{int(pid)}"
    assert files(memprof).keys() == {FILE, taken, f"{taken}.2"}
    assert files(memprof)[taken] == b"mine\n"


def test_a_live_recording_is_not_overwritten_as_old(memprof):
    record(memprof, "before")
    with running(memprof, "apples", "-o", OLD) as first:
        assert f"another recorder is using {OLD}" in record(memprof, "pears")
        first.finish()
    found = labels(memprof)
    assert (found.pop(FILE), found.pop(OLD), *found.values()) == ("before", "apples", "pears")


# The delay lets the others come between the steps. EINVAL is how NFS answers.
@pytest.mark.parametrize("has_last", [False, True])
@pytest.mark.parametrize("fault", [None, "delay_enter=30000", "error=EINVAL"])
def test_recorders_that_start_at_once(memprof, has_last, fault):
    prefix = ()
    if fault:
        require("strace")
        prefix = ("strace", "-o", "/dev/null", "-e", f"inject=renameat2:{fault}")
        memprof.environment["ASAN_OPTIONS"] += ":detect_leaks=0"  # it cannot while traced
    if has_last:
        record(memprof, "before")
    with contextlib.ExitStack() as stack:
        ranks = {
            label: stack.enter_context(Recorder(memprof, label, prefix=prefix))
            for label in ("rank0", "rank1", "rank2", "rank3")
        }
        for rank in ranks.values():
            rank.wait_for_start()
        expected = {rank.finish()[0]: label for label, rank in ranks.items()}
    found = labels(memprof)
    assert len(expected) == 4 and expected.items() <= found.items()
    assert [found[name] for name in found.keys() - expected.keys()] == ["before"] * has_last


@pytest.mark.parametrize("is_followed", [False, True])
@pytest.mark.parametrize("action", [Path.unlink, lambda path: path.rename(path.with_name("moved"))])
def test_a_recording_that_loses_its_name_is_found_again(memprof, action, is_followed):
    with running(memprof, "apples") as first:
        wait_until((memprof.directory / FILE).exists)
        action(memprof.directory / FILE)
        if is_followed:
            assert record(memprof, "pears") == ""
        name, said = first.finish()
    assert "meanwhile" in said
    assert labels(memprof) == ({FILE: "pears"} if is_followed else {}) | {Path(name).name: "apples"}
