"""Fixtures that run memprof as its users do. MEMPROF_BUILD names the build directory."""

import ctypes
import errno
import functools
import json
import os
import platform
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MEMPROF_BUILD", ROOT / "build")).resolve()
PROGRAMS = ROOT / "tests" / "programs"
# Files that perf wrote on real hardware. They are not part of the project.
REAL_RECORDINGS = ROOT.parent / "shared" / "recordings"
CTEST_SKIPPED = 77
SYS_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}

needs_real_recordings = pytest.mark.skipif(
    not REAL_RECORDINGS.is_dir(), reason=f"there is no {REAL_RECORDINGS}"
)


def pytest_sessionfinish(session):
    """Tells ctest of a run in which nothing could be tested."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if session.exitstatus == 0 and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = CTEST_SKIPPED


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def tool(*command, **options):
    """What another program prints. It must succeed; if it is not installed, the test is skipped."""
    require(command[0])
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def default_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def values(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@functools.cache
def sampling_refusal():
    """Asks the kernel, not memprof, so that a fault in memprof cannot pass for a skip."""
    software, size, cpu_clock, user_only = 1, 64, 0, 1 << 5 | 1 << 6
    attr = struct.pack("=IIQ24xQ16x", software, size, cpu_clock, user_only)
    number = SYS_PERF_EVENT_OPEN[platform.machine()]
    pid, cpu, group, flags = map(ctypes.c_long, (0, -1, -1, 0))
    fd = ctypes.CDLL(None, use_errno=True).syscall(number, attr, pid, cpu, group, flags)
    if fd >= 0:
        os.close(fd)
        return None
    cause = ctypes.get_errno()
    assert cause in (errno.EACCES, errno.EPERM, errno.ENOSYS), os.strerror(cause)
    return os.strerror(cause)


def require_sampling():
    """Memprof.run calls this; so must a test that starts a recorder in another way."""
    if sampling_refusal():
        pytest.skip(f"the kernel refuses perf_event_open: {sampling_refusal()}")


class Memprof:
    """Runs commands in a directory, and with a binary store, of the test's own."""

    def __init__(self, directory):
        self.path = BUILD / "memprof"
        self.directory = directory
        self.environment = dict(os.environ, XDG_CACHE_HOME=str(directory / "cache"))
        self.environment.pop("DEBUGINFOD_URLS", None)
        # With no PMU in sight, the default source is the timer on every machine.
        self.environment["SYSFS_PATH"] = str(directory / "sys")
        # In files, a report is seen whatever becomes of stderr and of the exit status.
        for name in ("ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"):
            self.environment[name] = f"log_path='{directory}/.sanitizer':print_stacktrace=1"

    def check_sanitizers(self):
        logs = list(self.directory.glob(".sanitizer.*"))
        reports = "".join(log.read_text(errors="replace") for log in logs)
        for log in logs:
            log.unlink()
        assert not logs, reports

    def run(self, *arguments, status=0, env=None, **options):
        if arguments and arguments[0] in ("rec", "record") and "--dry-run" not in arguments:
            require_sampling()
        options.setdefault("text", True)
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            cwd=self.directory,
            env={**self.environment, **(env or {})},
            capture_output=True,
            timeout=120,
            **options,
        )
        self.check_sanitizers()
        assert status is None or done.returncode == status, done.stderr
        return done

    def record(self, *arguments, **options):
        return self.run("record", "-q", *arguments, **options)

    def report(self, *arguments, **options):
        return json.loads(self.run("report", "--json", *arguments, **options).stdout)

    def rows(self, keys, *arguments, **options):
        return self.report("--sort", keys, *arguments, **options)["rows"]

    def samples(self, *arguments, **options):
        lines = self.run("script", "--json", *arguments, **options).stdout
        return [json.loads(line) for line in lines.split("\n") if line]


@pytest.fixture
def memprof(tmp_path):
    runner = Memprof(tmp_path)
    yield runner
    runner.check_sanitizers()


@pytest.fixture
def perf(memprof):
    """Runs perf in the test's directory, which is also the home of its build-id cache."""
    require("perf")
    require_sampling()

    def run(*arguments):
        done = subprocess.run(
            ["perf", *map(str, arguments)],
            cwd=memprof.directory,
            env={**memprof.environment, "HOME": str(memprof.directory)},
            capture_output=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("mcol.c", "clang", "-O2 -g") compiles a file of tests/programs, once."""

    @functools.cache
    def compile_program(source, compiler="gcc", flags="-O2 -g", name=None):
        require(compiler)
        output = tmp_path_factory.mktemp("program") / (name or Path(source).stem)
        command = [compiler, PROGRAMS / source, "-o", output, *flags.split()]
        subprocess.run(command, check=True, cwd=output.parent)
        return output

    return compile_program


@pytest.fixture
def tasks(build):
    return build("record_tasks.c", "gcc", "-O1 -g -pthread")
