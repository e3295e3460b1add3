"""Fixtures that run memprof as its users do.

MEMPROF_BUILD names the build directory. Runs that have the same MEMPROF_PROGRAM_CACHE, an empty
directory at first, share the programs that they compile.
"""

import ctypes
import errno
import fcntl
import functools
import hashlib
import json
import os
import platform
import re
import resource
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
CPUS = sorted(os.sched_getaffinity(0))
CTEST_SKIPPED = 77
SYSTEM_DEBUG_FILES = "/usr/lib/debug"

LIBC = ctypes.CDLL(None, use_errno=True)
CLONE_NEWNS, MS_REC, MS_PRIVATE, MNT_DETACH = 1 << 17, 1 << 14, 1 << 18, 2
IS_ARM64 = platform.machine() == "aarch64"
SYS_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}


def needs_hardware(what):
    """The reason for the one kind of skip that CI accepts."""
    return f"needs hardware: {what}"


needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason=needs_hardware("two CPUs"))
needs_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason=needs_hardware("x86-64"))

# With less, memprof cuts the stack dumps of page faults and perf fails.
LOCKABLE_BYTES = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
needs_large_buffers = pytest.mark.skipif(
    os.geteuid() != 0 and 0 <= LOCKABLE_BYTES < (9 << 20) * os.cpu_count(),
    reason="this user may not lock 9 MB for each CPU; see ulimit -l",
)


def is_built_without(library):
    cache = BUILD / "CMakeCache.txt"
    pattern = rf"^MEMPROF_WITHOUT:INTERNAL=.*\b{library}\b"
    return cache.exists() and bool(re.search(pattern, cache.read_text(), re.M))


def needs_library(name):
    return pytest.mark.skipif(is_built_without(name), reason=f"memprof was built without {name}")


def pytest_sessionfinish(session):
    """Tells ctest of a run in which nothing could be tested."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    # A file that is skipped as it is imported counts as having no tests.
    is_well = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if is_well and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = CTEST_SKIPPED
    elif is_well and "deselected" in outcomes:  # a whole file may be `unsanitized`
        session.exitstatus = pytest.ExitCode.OK


@pytest.fixture(scope="session")
def own_mounts():
    """Whether this process could be given mounts that no other sees. That takes root."""
    return not LIBC.unshare(CLONE_NEWNS) and not mount("/", None, MS_REC | MS_PRIVATE)


def mount(place, kind, flags):
    return LIBC.mount(b"none", place.encode(), kind, ctypes.c_ulong(flags), None)


@pytest.fixture(scope="module", autouse=True)
def hide_system_debug_files(request, own_mounts):
    """Reading libc's DWARF is most of a short report's time. Only marked modules pay for it."""
    is_wanted = request.node.get_closest_marker("system_debug_files")
    is_hidden = own_mounts and not is_wanted and not mount(SYSTEM_DEBUG_FILES, b"tmpfs", 0)
    yield
    if is_hidden:
        LIBC.umount2(SYSTEM_DEBUG_FILES.encode(), MNT_DETACH)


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
    fd = LIBC.syscall(number, attr, pid, cpu, group, flags)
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
        # The user's own debug files, in perf's cache or on a server, stay out of it.
        self.environment["HOME"] = str(directory / "home")
        for name in ("PERF_BUILDID_DIR", "DEBUGINFOD_URLS", "COLUMNS"):
            self.environment.pop(name, None)
        # With no PMU in sight, the default source is the timer on every machine.
        self.environment["SYSFS_PATH"] = str(directory / "sys")
        # In files, a report is seen whatever becomes of stderr and of the exit status. A
        # sanitizer would also switch off core dumps, for the workload too.
        options = f"log_path='{directory}/.sanitizer':print_stacktrace=1:disable_coredump=0"
        for name in ("ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"):
            self.environment[name] = options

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

    def run(command, *arguments):
        # Some kernels refuse their own call chains to users, and perf does not fall back.
        if command == "record" and os.geteuid():
            arguments = ("--user-callchains", *arguments)
        # perf 6.12 records nothing if it finds no CPUs in SYSFS_PATH.
        own = {"HOME": str(memprof.directory), "SYSFS_PATH": "/sys"}
        done = subprocess.run(
            ["perf", command, *map(str, arguments)],
            cwd=memprof.directory,
            env={**memprof.environment, **own},
            capture_output=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("mcol.c", "clang", "-O2 -g") compiles a file of tests/programs, once."""
    cache = Path(os.environ.get("MEMPROF_PROGRAM_CACHE") or tmp_path_factory.mktemp("programs"))

    def compile_program(source, compiler="gcc", flags="-O2 -g", name=None):
        require(compiler, *(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", flags)))
        key = hashlib.sha256(repr((source, compiler, flags.split(), name)).encode()).hexdigest()
        output = cache / key[:16] / (name or Path(source).stem)
        output.parent.mkdir(exist_ok=True)
        with open(output.parent / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not output.exists():
                command = [compiler, PROGRAMS / source, "-o", output, *flags.split()]
                subprocess.run(command, check=True, cwd=output.parent)
        return output

    return compile_program


@pytest.fixture
def real_recordings():
    """The folder of files that perf wrote on real hardware. They are not part of the project."""
    folder = os.environ.get("MEMPROF_REAL_RECORDINGS")
    if not folder:
        pytest.skip(needs_hardware("recordings from it, in the folder MEMPROF_REAL_RECORDINGS"))
    assert list(Path(folder).glob("*.data")), f"{folder} has no recordings"
    return Path(folder).resolve()


@pytest.fixture
def tasks(build):
    return build("record_tasks.c", "gcc", "-O1 -g -pthread")
