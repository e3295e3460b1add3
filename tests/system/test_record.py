"""`memprof record`: its options, its files, and what it does when things break."""

import contextlib
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import time
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import Memprof, default_interrupts, require, require_sampling, tool, wait_until

FAULTS = ("--source", "faults", "--call-graph", "dwarf,64")
NOBODY = 65534
LAST = "PERFILE2 is how a recording starts"


def touches(memprof, *arguments):
    return sum(r["samples"] for r in memprof.rows("symbol", *arguments) if r["symbol"] == "touch")


def event(memprof):
    (only,) = memprof.report()["events"]
    return only


def assert_finished(memprof, pages):
    assert memprof.run("report", "-s", "pid").stderr == ""
    assert touches(memprof) == pages


def limit(which, soft, hard=None):
    return lambda: resource.setrlimit(which, (soft, soft if hard is None else hard))


@contextlib.contextmanager
def serving(memprof, *arguments, prefix=(), stdin=subprocess.PIPE, setup=None):
    """A recorder whose workload has faulted once, and ends when its input does."""
    with subprocess.Popen(
        [*prefix, memprof.path, "record", "-q", *FAULTS, *map(str, arguments)],
        cwd=memprof.directory,
        env=memprof.environment,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=setup or default_interrupts,
    ) as recorder:
        try:
            assert recorder.stdout.readline() == "touched\n"
            yield recorder
        finally:
            recorder.kill()


def touch_again(recorder):
    print(file=recorder.stdin, flush=True)
    assert recorder.stdout.readline() == "touched\n"


def test_says_its_source_and_shows_the_top_rows(memprof, build):
    done = memprof.run("rec", "--source", "TIMER", "-d", "-W", "-gU", build("mcol.c"), 500)
    assert done.stdout == "124750\n"
    assert done.stderr.startswith("memprof: source timer: 999 samples a second")
    assert "mat_column" in done.stderr
    assert (memprof.directory / "memprof.data").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("extra", [(), ("--keep-stack",)])
def test_perf_reads_the_same_samples(memprof, build, extra):
    require("perf")
    memprof.record("--source", "faults", *extra, build("mcol.c"), 1)

    def perf(*arguments):
        return tool("perf", *arguments, "-i", memprof.directory / "memprof.data")

    theirs = [line.split() for line in perf("script", "-G", "-F", "addr,ip").splitlines()]
    assert theirs == [[s["addr"][2:], s["ip"][2:]] for s in memprof.samples()]
    assert "mat_column" in perf("mem", "report", "--stdio")


def test_a_period_samples_that_share_of_faults(memprof, tasks):
    memprof.record(*FAULTS, "-c", 10, tasks, "touch", 5000)
    assert 450 <= touches(memprof) <= 550
    assert {s["period"] for s in memprof.samples()} == {10}


@pytest.mark.parametrize("rate", [("-F", 500), ("-c", 2000000)])
def test_the_timer_takes_a_rate(memprof, tasks, rate):
    memprof.record("--source", "timer", *rate, tasks, "spin", 100)
    assert {s["period"] for s in memprof.samples()} == {2000000}


def test_a_type_leaves_out_the_other(memprof, tasks):
    memprof.run("-t", "load", "rec", *FAULTS, tasks, "touch", 50)
    assert touches(memprof) == 0
    memprof.run("-t", "store", "rec", *FAULTS, tasks, "touch", 50)
    assert touches(memprof) == 50


def test_a_delay_skips_the_start_but_not_its_mappings(memprof, tasks):
    memprof.record(*FAULTS, "-D", 60000, tasks, "touch", 50)
    assert touches(memprof) == 0
    with serving(memprof, "-D", 100, tasks, "serve", 50) as recorder:
        wait_until(lambda: touch_again(recorder) or touches(memprof) > 0)


def test_a_duration_ends_the_command(memprof):
    memprof.record("--duration", 0.1, "sleep", 1000)
    assert_finished(memprof, 0)


def test_the_store_can_be_left_out(memprof):
    memprof.record("--no-store", "true")
    assert not (memprof.directory / "cache").exists()
    memprof.record("true")
    assert list((memprof.directory / "cache/memprof/store").iterdir())


def test_options_end_at_the_command_whose_status_is_passed_on(memprof):
    done = memprof.record("sh", "-c", 'echo "$@"; exit 7', "sh", "-o", "--help", status=7)
    assert (done.stdout, done.stderr) == ("-o --help\n", "")


@pytest.mark.parametrize(
    "arguments, status, said",
    [
        ((), 125, "name a command"),
        (("./absent",), 127, "cannot run ./absent: No such file"),
        (("/etc/passwd",), 126, "cannot run /etc/passwd: Permission denied"),
        (("-o", "absent/x", "echo"), 125, "cannot write absent/x: No such file"),
        (("-o", ".", "echo"), 125, "cannot write .: Is a directory"),
        (("-o", "/dev/stdout", "echo"), 125, "not a pipe"),
        (("--source", "x", "echo"), 125, "timer"),
        (("-c", "1", "-F", "1", "echo"), 125, "give one of them"),
        (("-F", "fast", "echo"), 125, "whole number"),
        (("-m", "1", "echo"), 125, "at least -m 32K"),
        (("--call-graph", "dwarf,70000", "echo"), 125, "at most 65528"),
    ],
)
def test_a_failed_start_leaves_the_last_recording(memprof, arguments, status, said):
    last = memprof.directory / "memprof.data"
    last.write_text(LAST)
    done = memprof.run("rec", *arguments, status=status)
    assert said in done.stderr and done.stderr.count("\n") == 1
    assert done.stdout == ""
    assert list(memprof.directory.iterdir()) == [last] and last.read_text() == LAST


def test_the_last_recording_becomes_old_behind_its_link(memprof):
    (memprof.directory / "real").write_text(LAST)
    (memprof.directory / "memprof.data").symlink_to("real")
    memprof.record("true")
    assert (memprof.directory / "real.old").read_text() == LAST
    assert (memprof.directory / "memprof.data").is_symlink()
    assert_finished(memprof, 0)


def test_the_name_takes_the_pid_and_the_host(memprof):
    pid = memprof.record("--no-store", "-o", "%h.%p.%%p.100%", "sh", "-c", "echo $$").stdout.strip()
    assert os.listdir(memprof.directory) == [f"{os.uname().nodename}.{pid}.%p.100%"]


def test_devices_are_written_not_renamed(memprof):
    try:
        for name, minor in (("null", 3), ("full", 7)):
            os.mknod(memprof.directory / name, 0o20600, os.makedev(1, minor))
            (memprof.directory / name).open("w").close()
    except PermissionError:
        pytest.skip("devices cannot be made here")
    memprof.run("rec", "-o", "null", *FAULTS, "true")
    assert "No space left" in memprof.record("-o", "full", "true", status=125).stderr
    assert (memprof.directory / "null").is_char_device()


def test_the_command_inherits_what_memprof_was_given(memprof):
    def setup():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        limit(resource.RLIMIT_NOFILE, 9, 512)()
        os.close(0)

    for command in (
        ["grep", "-hE", "^Sig(Blk|Ign)|^Max", "/proc/self/status", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
    ):
        bare = subprocess.run(command, preexec_fn=setup, capture_output=True, text=True)
        assert memprof.record(*command, preexec_fn=setup).stdout == bare.stdout


@pytest.mark.parametrize("mode", ["threads", "processes"])
def test_a_thousand_tasks_with_few_descriptors(memprof, tasks, mode):
    few = limit(resource.RLIMIT_NOFILE, 24 + 3 * os.cpu_count())
    memprof.record(
        *FAULTS, "-m", "32M" if os.getuid() == 0 else "1M", tasks, mode, 1000, preexec_fn=few
    )
    touched = [r for r in memprof.rows("tid,symbol") if r["symbol"] == "touch"]
    assert 1000 - event(memprof)["lost"] <= len(touched) <= 1000
    assert len(touched) > 500


def test_a_crash_after_exec_gives_a_finished_file(memprof, tasks):
    no_core = limit(resource.RLIMIT_CORE, 0)
    memprof.record(*FAULTS, "env", tasks, "crash", 50, status=139, preexec_fn=no_core)
    assert_finished(memprof, 50)


def test_a_daemon_outlives_the_recording(memprof, tasks):
    with serving(memprof, tasks, "daemon", 50) as recorder:
        assert recorder.wait(60) == 0
        assert touches(memprof) >= 50
        touch_again(recorder)


def test_ctrl_c_finishes_the_file(memprof, tasks):
    require("setsid")
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin:
        with serving(memprof, tasks, "serve", 50, prefix=["setsid", "-c"], stdin=stdin) as recorder:
            keys.write(b"\x03")
            assert recorder.wait(60) == 130
    assert_finished(memprof, 50)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_passed_on(memprof, tasks, number):
    with serving(memprof, tasks, "serve", 50) as recorder:
        recorder.send_signal(number)
        assert recorder.wait(60) == 128 + number
        assert recorder.stdout.read() == ""
    assert_finished(memprof, 50)


def test_a_command_that_ignores_the_signal_runs_on(memprof, tasks):
    with serving(memprof, tasks, "deaf", 50) as recorder:
        recorder.send_signal(signal.SIGINT)
        wait_until(lambda: memprof.run("report", "-s", "pid", status=None).stderr == "")
        assert_finished(memprof, 50)
        wait_until(lambda: recorder.send_signal(signal.SIGINT) or recorder.poll())
        assert recorder.returncode == 130
        touch_again(recorder)


def test_a_killed_recorder_leaves_a_readable_file(memprof, tasks):
    with serving(memprof, tasks, "serve", 50) as recorder:
        wait_until((memprof.directory / "memprof.data").exists)
        wait_until(lambda: touches(memprof) == 50)
        recorder.kill()
        recorder.wait()
        touch_again(recorder)
    assert touches(memprof) == 50
    assert "warning" in memprof.run("report").stderr


def test_events_that_share_a_ring_have_each_loss_counted_once(memprof, tasks):
    if int(os.uname().release.split(".")[0]) < 6:
        pytest.skip("the kernel keeps no total of lost samples")
    with serving(memprof, "-m", 4, "-e", "faults,minor-faults", tasks, "serve", 5000) as recorder:
        recorder.send_signal(signal.SIGSTOP)
        touch_again(recorder)
        recorder.send_signal(signal.SIGCONT)
        # The kernel tells of the losses with the first sample for which it has room again.
        time.sleep(0.3)
        touch_again(recorder)
        recorder.communicate(timeout=60)
    events = memprof.report("-s", "pid")["events"]
    assert sum(counted["lost"] for counted in events) > 2000
    assert 30000 <= sum(counted["samples"] + counted["lost"] for counted in events) <= 31000


def test_every_lost_sample_is_counted(memprof, tasks):
    if int(os.uname().release.split(".")[0]) < 6:
        pytest.skip("the kernel keeps no total of lost samples")
    with serving(memprof, "-m", 4, tasks, "serve", 5000) as recorder:
        recorder.send_signal(signal.SIGSTOP)
        touch_again(recorder)
        recorder.send_signal(signal.SIGCONT)
        stderr = recorder.communicate(timeout=60)[1]
    counted = event(memprof)
    assert counted["lost"] > 1000
    assert 10000 <= counted["samples"] + counted["lost"] <= 10500
    assert f"warning: {counted['lost']} samples" in stderr
    assert f"{counted['lost']:,} " in memprof.run("report").stdout


def test_the_highest_rate(memprof, tasks):
    done = memprof.record("--source", "timer", "-F", "max", tasks, "spin", 200)
    counted = event(memprof)
    assert counted["samples"] > 0
    assert ("were lost" in done.stderr) == (counted["lost"] > 0)
    assert ("throttled" in done.stderr) == (counted["throttled"] > 0)


def test_a_file_size_limit_keeps_what_was_written(memprof, tasks):
    small = limit(resource.RLIMIT_FSIZE, 20000)
    arguments = (*FAULTS, "--no-store", tasks, "serve", 5000)
    done = memprof.record(*arguments, status=125, preexec_fn=small, input="\n")
    assert done.stdout == "touched\n" * 2
    assert done.stderr.count("cannot write memprof.data: File too large") == 1
    assert 100 < touches(memprof) < 5000


def test_a_full_disk_keeps_what_was_written(memprof, tasks):
    require("unshare")
    require_sampling()
    (memprof.directory / "small").mkdir()
    script = 'mount -t tmpfs -o size=20k none small || exit; "$@"; echo $?; cp small/* .'
    recorder = (memprof.path, "rec", "-q", "-o", "small/memprof.data", *FAULTS)
    memprof.path, path = "unshare", memprof.path
    done = memprof.run("-m", "sh", "-c", script, "sh", *recorder, tasks, "touch", 5000, status=None)
    if not done.stdout:
        pytest.skip("file systems cannot be mounted here")
    assert done.stdout == "125\n"
    assert done.stderr.count("No space left") == 1
    memprof.path = path
    assert 100 < touches(memprof) < 5000


def test_rapid_dlopen_and_dlclose(memprof, build):
    flags = "-O2 -g -shared -fPIC -DTABLE="
    names = ["first", "second"]
    libraries = [build("globals_library.c", "gcc", flags + name, f"{name}.so") for name in names]
    arguments = (build("globals_plugins.c"), *libraries * 200)
    memprof.record(*FAULTS, "-m", "32M" if os.getuid() == 0 else "1M", *arguments)
    rows = memprof.rows("variable,code_object", "--symbols", "touch_library")
    named = {
        (r["variable"], r["code_object"]): r["samples"] for r in rows if r["variable"] in names
    }
    assert named.keys() == {("first", "first.so"), ("second", "second.so")}
    assert 400 - event(memprof)["lost"] <= sum(named.values()) <= 400


def test_recorders_share_the_store(memprof, tasks):
    program = shutil.copy(tasks, memprof.directory)
    names = [f"{number}.data" for number in range(4)]
    with ThreadPoolExecutor(len(names)) as pool:
        runs = pool.map(
            lambda name: memprof.record(*FAULTS, "-o", name, program, "touch", 50), names
        )
        assert [done.stderr for done in runs] == [""] * len(names)
    os.unlink(program)
    assert [touches(memprof, "-i", name) for name in names] == [50] * len(names)
    assert not list(memprof.directory.glob("cache/memprof/store/*.??????"))


@pytest.mark.parametrize("home", [None, "/proc/absent", "/sys"])
def test_no_writable_home_costs_only_the_store(memprof, tasks, home):
    del memprof.environment["XDG_CACHE_HOME"]
    memprof.environment.pop("HOME", None)
    memprof.environment.update({"HOME": home} if home else {})
    said = memprof.record(*FAULTS, tasks, "touch", 50).stderr
    assert "cannot keep binaries" in said and said.count("\n") == 1
    assert_finished(memprof, 50)


def test_the_file_is_private_whatever_the_umask_and_the_last_file(memprof):
    path = memprof.directory / "memprof.data"
    path.touch(0o666)
    memprof.record("true", umask=0)
    assert path.stat().st_mode & 0o777 == 0o600


def test_any_descriptor_limit_records_or_is_named(memprof, tasks):
    """Whichever call is the one that runs out, no recording is silently left without names."""
    for most in range(8, 20 + 3 * os.cpu_count(), 1 + os.cpu_count() // 4):
        few = limit(resource.RLIMIT_NOFILE, most)
        done = memprof.record(*FAULTS, tasks, "touch", 50, preexec_fn=few, status=None)
        if done.returncode:
            assert done.returncode == 125 and re.search("descriptors|open files", done.stderr)
        else:
            assert (done.stderr, touches(memprof)) == ("", 50), most
    assert done.returncode == 0


def test_seccomp_is_named(memprof, build):
    path, memprof.path = memprof.path, build("record_seccomp.c")
    done = memprof.run(path, "rec", "echo", status=125)
    assert "seccomp" in done.stderr and "--cap-add PERFMON" in done.stderr
    assert done.stdout == ""


def test_an_ordinary_user_with_no_lockable_memory(memprof, tasks):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) not in (0, 1, 2):
        pytest.skip("ordinary users are not limited here, or cannot sample at all")
    options = {"preexec_fn": limit(resource.RLIMIT_MEMLOCK, 0)}
    if os.getuid() == 0:
        options.update(user=NOBODY, group=NOBODY, extra_groups=[])
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        user = Memprof(Path(directory))
        user.path, program = shutil.copy(memprof.path, directory), shutil.copy(tasks, directory)
        user.record(*FAULTS, program, "touch", 50, **options)
        assert_finished(user, 50)
        said = user.run("rec", "--source", "faults", "true", **options).stderr
        assert "stack dumps cut to 1 KB" in said
        user.record(program, "spin", 50, **options)
        assert event(user)["samples"] > 0
        refused = user.record("-m", "64M", "true", status=125, **options).stderr
        assert "locked memory" in refused and "memlock=" in refused
