"""Recording what is running already: -p, -a and -C. Only the tests' own processes are looked at."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import CPUS, default_interrupts, needs_two_cpus, require_sampling, wait_until
from cpus import sysfs

PAGE = 4096
WORKERS = 3
LEDGER_PAGES = [0, 1, 2, 3, 4]


@pytest.fixture
def program(build):
    return build("record_running.c", "gcc", "-O1 -g -pthread")


@contextlib.contextmanager
def started(*command, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def running(*command, cpu=None):
    pin = None if cpu is None else lambda: os.sched_setaffinity(0, [cpu])
    with started(*command, preexec_fn=pin) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def work(process):
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "ready\n"


def start_recorder(memprof, *arguments):
    require_sampling()
    return started(
        *(memprof.path, "record", "-q", *arguments),
        cwd=memprof.directory,
        env=memprof.environment,
        preexec_fn=default_interrupts,
    )


@contextlib.contextmanager
def recording(memprof, *arguments):
    """Records the block, and ends with Ctrl-C unless the recorder has ended by itself."""
    with start_recorder(memprof, "--source", "faults", *arguments) as recorder:
        wait_until(lambda: recorder.poll() or (memprof.directory / "memprof.data").exists())
        yield recorder
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(60) == 0, recorder.stderr.read()


@pytest.fixture
def whole_cpus(memprof):
    """The options for a recording that holds strangers' samples, which is not kept."""
    if os.getuid() and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 0:
        pytest.skip("only root may sample whole CPUs here")
    yield "--no-store", "--call-graph", "none"
    (memprof.directory / "memprof.data").unlink(missing_ok=True)


def touches(memprof, *filters):
    return memprof.samples("--symbols", "touch", *filters)


def ledger_pages(samples):
    return sorted(s["data_offset"] // PAGE for s in samples if s["variable"] == "ledger")


@pytest.mark.parametrize("arguments", [(), ("without_main_thread",)])
def test_a_process_with_its_threads_old_and_new(memprof, program, arguments):
    with running(program, *arguments) as target, running(program) as stranger:
        with recording(memprof, "-p", target.pid):
            work(target)
            work(stranger)
        work(target)
    samples = touches(memprof)
    assert ledger_pages(samples) == LEDGER_PAGES
    assert len({sample["tid"] for sample in samples}) == len(LEDGER_PAGES)
    assert {(s["comm"], s["code_object"]) for s in samples} == {(program.name, program.name)}
    assert [s["kind"] for s in samples if s["variable"] != "ledger"] == ["stack"] * WORKERS


def test_the_program_is_told_from_libraries_that_lie_below_it(memprof, perf, build):
    """They do with `ulimit -s unlimited`, and perf then lists them first."""
    program = build("record_counting.c", "gcc", "-O1 -g -fPIE -pie")
    with running("setarch", "--addr-compat-layout", program) as target:
        options = "-q -N --no-bpf-event -e cpu-clock:u -F 5000 --user-regs -o perf.data".split()
        perf("record", *options, "-p", target.pid, "--", "sleep", 0.1)
    rows = memprof.rows("variable,data_object", "--where", "kind=tls")
    assert [(row["variable"], row["data_object"]) for row in rows] == [("count", program.name)]


def test_the_recording_ends_with_its_last_process(memprof, program):
    with running(program) as first, running(program) as second:
        with recording(memprof, "-p", f"{first.pid},{second.pid}") as recorder:
            for process in (first, second):
                work(process)
                process.stdin.close()
                process.wait()
            recorder.wait(60)
    assert ledger_pages(touches(memprof)) == sorted(LEDGER_PAGES * 2)


def test_a_program_that_was_deleted_while_it_ran(memprof, program):
    copy = memprof.directory / "deleted"
    copy.write_bytes(program.read_bytes())
    copy.chmod(0o755)
    with running(copy) as target:
        copy.unlink()
        with recording(memprof, "-p", target.pid):
            work(target)
    assert ledger_pages(touches(memprof)) == LEDGER_PAGES


@pytest.mark.parametrize(
    "end", [("--duration", 0.1), ("--", "true"), ("-D", 50, "--duration", 0.1)]
)
def test_the_process_outlives_a_timed_recording(memprof, program, end):
    with running(program) as target:
        memprof.record("-p", target.pid, *end)
        work(target)
    assert memprof.run("report", "-s", "pid").stderr == ""


def test_threads_that_start_during_the_attach_are_sampled_once(memprof, tasks):
    with started(tasks, "churn", 200) as target:
        target.stdout.readline()
        memprof.record("--source", "faults", "-p", target.pid, "--duration", 0.3)
    rows = [row for row in memprof.rows("tid,symbol") if row["symbol"] == "touch"]
    assert {row["samples"] for row in rows} == {1}


def test_every_process(memprof, program, whole_cpus):
    with running(program) as first, running(program) as second:
        with recording(memprof, "-a", *whole_cpus):
            work(first)
            work(second)
    for process in (first, second):
        assert ledger_pages(touches(memprof, "--pid", process.pid)) == LEDGER_PAGES[:-1]


@needs_two_cpus
@pytest.mark.parametrize("names_processes", [False, True])
def test_one_cpu(memprof, program, whole_cpus, names_processes):
    with running(program, cpu=CPUS[0]) as outside, running(program, cpu=CPUS[1]) as inside:
        both = f"{outside.pid},{inside.pid}"
        with recording(memprof, "-C", CPUS[1], *whole_cpus, *("-p", both) * names_processes):
            work(outside)
            work(inside)
    samples = touches(memprof, "--pid", both)
    assert ledger_pages(samples) == LEDGER_PAGES[:-1]
    assert {(sample["pid"], sample["cpu"]) for sample in samples} == {(inside.pid, CPUS[1])}


@pytest.mark.parametrize("attaches", [False, True])
def test_whole_cpus_stand_in_for_an_event_that_cannot_follow(
    memprof, build, tasks, whole_cpus, attaches
):
    env = sysfs(memprof.directory, {"ibs_op": {"type": 1, "format": {"cnt_ctl": "config2:0"}}})
    env["LD_PRELOAD"] = str(build("record_old_ibs.c", "gcc", "-shared -fPIC"))
    with started(tasks, "spin", 60000) as stranger, started(tasks, "spin", 60000) as target:
        child = ("sh", "-c", f"{tasks} spin 100 & echo $!; wait")
        what = ("-p", target.pid, "--duration", 0.3) if attaches else child
        done = memprof.run("rec", "--source", "ibs", *whole_cpus, *what, env=env)
    assert "whole CPUs are sampled" in done.stderr
    rows = memprof.rows("pid,comm,code_object")
    wanted = target.pid if attaches else int(done.stdout)
    assert {row["pid"] for row in rows if row["code_object"] == tasks.name} == {wanted}
    assert stranger.pid not in {row["pid"] for row in rows}
    assert {row["comm"] for row in rows} <= {"sh", tasks.name}


@pytest.mark.parametrize(
    "arguments, said",
    [
        (("-p", "2147483647"), "no process 2147483647 is running"),
        (("-p", "postgres"), "pgrep"),
        (("-p", ""), "process ids"),
        (("-p", os.getpid(), "-a"), "give one of them"),
        (("-C", "3-1"), "such as 0-3,8"),
        (("-C", "65000"), "not online"),
    ],
)
def test_wrong_targets(memprof, arguments, said):
    assert said in memprof.record(*arguments, status=125).stderr
    assert not list(memprof.directory.iterdir())


def test_memory_that_mremap_moved(memprof, build):
    arguments = ("--source", "faults", "--no-heap", build("record_remap.c"))
    with start_recorder(memprof, *arguments) as recorder:
        addresses = [recorder.stdout.readline().split()[2] for _ in range(2)]

        def owners():
            found = {sample["addr"]: sample["data_object"] for sample in memprof.samples()}
            return [found.get(address) for address in addresses]

        wait_until((memprof.directory / "memprof.data").exists)
        wait_until(lambda: all(owners()))
        assert owners() == ["[anon]", "[anon]"]
