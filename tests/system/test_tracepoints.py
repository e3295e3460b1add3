"""The fields of tracepoints: in written-out files, and as memprof and perf record them."""

import os
import re
import struct
import subprocess

import pytest
from conftest import needs_library, require, require_sampling, tool, values
from perf_data import SOFTWARE, TRACEPOINT, Event, Recording
from trace_data import FIELDS, Traced, Tracepoint, system_call

pytestmark = needs_library("libtraceevent")

CWD = 2**32 - 100
KINDS = Tracepoint(
    "test:kinds",
    [
        ("s8 small", "b"),
        ("u8 byte", "B"),
        ("short half", "h"),
        ("int whole", "i"),
        ("unsigned int mask", "I"),
        ("long wide", "q"),
        ("u64 widest", "Q"),
        ("void * pointer", "Q"),
        ("char comm[8]", "8s"),
        ("s16 steps[3]", "3h"),
        ("__u8 address[4]", "4B"),
        ("__data_loc char[] path", "I"),
        ("__rel_loc char[] label", "I"),
        ("__data_loc u32[] blocks", "I"),
        ("const char * reason", "Q"),
    ],
    '"%#x %pI4 %s", REC->mask, REC->address, REC->reason',
)
NAMED = Tracepoint(
    "test:named",
    [("long state", "q"), ("int error", "i"), ("unsigned int bits", "I")],
    '"state=%s%s error=%s bits=%s odd=%s", (REC->state & ((1 << 3) - 1)) ? __print_flags(REC->state'
    ' & ((1 << 3) - 1), "|", { 0x1, "S" }, { (1 << 1), "D" }) : "R", REC->state & 8 ? "+" : "", '
    '__print_symbolic(REC->error, { UNRESOLVED, "NONE" }, { -5, "EIO" }), __print_flags(REC->bits, '
    '",", { 3, "BOTH" }, { 1, "ONE" }, { 2, "TWO" }), REC->bits & 1 ? "yes" : "no"',
)
OPENAT = system_call(
    "sys_enter_openat", "int dfd", "const char * filename", "int flags", "umode_t mode"
)
MMAP = system_call(
    "sys_enter_mmap", *(f"unsigned long {name}" for name in "addr len prot flags fd off".split())
)
RAW_ENTER = Tracepoint(
    "raw_syscalls:sys_enter", [("long id", "q"), ("unsigned long args[6]", "6Q")]
)
RAW_EXIT = Tracepoint("raw_syscalls:sys_exit", [("long id", "q"), ("long ret", "q")])


def traces(memprof, recording, **options):
    return [s["trace"] for s in memprof.samples("-i", recording.save(memprof, **options))]


@pytest.mark.parametrize(
    "order, form", [("<", "file"), (">", "file"), ("<", "pipe"), (">", "pipe")]
)
def test_every_kind_of_field(memprof, order, form):
    recording = Traced(KINDS, order=order, strings=b'0xffffffff82000010 : "idle"\n')
    numbers = [-2, 254, -300, -70000, 0xF0000001, -(2**40), 2**64 - 1, 0xFFFF888000001000]
    arrays = [b"eightchr", [1, -2, 3], [10, 0, 0, 1], b'a"\xff\x1b\0junk', b"near\0"]
    recording.hit(KINDS, *numbers, *arrays, recording.pack("II", 7, 2**31), 0xFFFFFFFF82000010)
    recording.compress(81)
    (sample,) = memprof.samples("-i", recording.save(memprof, form=form))
    assert sample["args"] == {
        **dict(zip("small byte half whole mask wide widest".split(), numbers)),
        "pointer": "0xffff888000001000",
        "comm": "eightchr",
        "steps": [1, -2, 3],
        "address": [10, 0, 0, 1],
        "path": 'a"\\xff\x1b',
        "label": "near",
        "blocks": [7, 2**31],
        "reason": "0xffffffff82000010",
    }
    assert memprof.run("script", "-F", "trace").stdout == (
        "kinds(small: -2, byte: 254, half: -300, whole: -70000, mask: 0xf0000001, "
        "wide: -1099511627776, widest: 0xffffffffffffffff, pointer: 0xffff888000001000, "
        'comm: "eightchr", steps: [1, -2, 3], address: 10.0.0.1, path: "a\\"\\xff\\x1b", '
        'label: "near", blocks: [7, 2147483648], reason: "idle")\n'
    )


def test_print_fmt_names_values_and_flags(memprof):
    recording = Traced(NAMED).hit(NAMED, 8, -5, 3).hit(NAMED, 7, 0, 0x12).hit(NAMED, 1, 6, 0)
    assert traces(memprof, recording) == [
        "named(state: R+, error: EIO, bits: BOTH)",
        "named(state: S|D|0x4, error: 0, bits: TWO,0x10)",
        "named(state: S, error: 6, bits: 0)",
    ]
    memprof.run("archive", "-o", "moved")
    rows = memprof.rows("trace", "-i", "moved", "--where", "trace=*EIO*")
    assert values(rows, "trace", "samples") == [("named(state: R+, error: EIO, bits: BOTH)", 1)]


def test_a_mask_in_parentheses(memprof):
    printed = '"%s", __print_flags(REC->bits & (1 | 2 | 4), "|", { 1, "A" }, { 2, "B" })'
    point = Tracepoint("test:masked", [("int bits", "i")], printed)
    assert traces(memprof, Traced(point).hit(point, 9)) == ["masked(bits: A)"]


@pytest.mark.parametrize(
    "arch, flags, protection, mapping",
    [
        ("x86_64", "RDONLY|CLOEXEC|DIRECT", "READ|0x10", "PRIVATE|ANONYMOUS|32BIT"),
        ("aarch64", "RDONLY|CLOEXEC|DIRECTORY", "READ|BTI", "PRIVATE|ANONYMOUS|0x40"),
        ("mips64", "0x84000", "0x11", "0x62, fd: -1"),
    ],
)
def test_constants_are_the_recording_s_architecture_s(memprof, arch, flags, protection, mapping):
    recording = Traced(OPENAT, MMAP, arch=arch).hit(OPENAT, 0, CWD, 0x1000, 0o2040000, 0)
    recording.hit(MMAP, 0, 0, 4096, 0x11, 0x62, 2**32 - 1, 0)
    assert traces(memprof, recording) == [
        f"openat(dfd: CWD, filename: 0x1000, flags: {flags})",
        f"mmap(len: 4096, prot: {protection}, flags: {mapping})",
    ]


def test_arguments_have_their_declared_types(memprof):
    result = Tracepoint("syscalls:sys_exit_mmap", [("int nr", "i"), ("long ret", "q")])
    recording = Traced(OPENAT, result).hit(OPENAT, 257, 0xDEAD << 32 | CWD, 16, 0o101, 0o640)
    recording.hit(OPENAT, 257, 0, 16, 0o20200002, 0o600).hit(OPENAT, 257, 3, 16, 0, 0xBAD)
    recording.hit(result, 9, 0x7F0000001000).hit(result, 9, -12).hit(result, 9, -512)
    assert traces(memprof, recording) == [
        "openat(dfd: CWD, filename: 0x10, flags: CREAT|WRONLY, mode: 0640)",
        "openat(dfd: 0, filename: 0x10, flags: TMPFILE|RDWR, mode: 0600)",
        "openat(dfd: 3, filename: 0x10, flags: RDONLY)",
        "mmap() = 0x7f0000001000",
        "mmap() = -1 ENOMEM (Cannot allocate memory)",
        "mmap() = -1 ERESTARTSYS",
    ]
    args = [sample["args"] for sample in memprof.samples()]
    assert args[0] == {
        "__syscall_nr": 257,
        "dfd": -100,
        "filename": "0x10",
        "flags": 65,
        "mode": 416,
    }
    assert args[4] == {"nr": 9, "ret": -12}


def test_a_32_bit_kernel_s_arguments(memprof):
    brk = system_call("sys_enter_brk", "unsigned long brk", word="I")
    result = Tracepoint("syscalls:sys_exit_brk", [("int nr", "i"), ("long ret", "i")])
    recording = Traced(brk, result, arch="i686", long_size=4).hit(brk, 45, 0xB0001000)
    recording.hit(result, 45, 0xB0001000 - 2**32)
    assert traces(memprof, recording) == ["brk(brk: 0xb0001000)", "brk() = 0xb0001000"]


@pytest.mark.parametrize("arch, number, futex", [("x86_64", 257, 202), ("aarch64", 56, 98)])
def test_calls_that_have_only_a_number(memprof, arch, number, futex):
    recording = Traced(RAW_ENTER, RAW_EXIT, arch=arch)
    recording.mapping("//anon", 0x7FFFFFFFE000, 4096, pid=32)
    recording.mapping("/absent/program", 0x8048000, 4096, pid=32)
    recording.mapping("[vdso]", 0x7FFF00000000, 4096)
    recording.hit(RAW_ENTER, number, [CWD, 16, 0o2000000, 5, 6, 7]).hit(RAW_EXIT, number, -2)
    recording.hit(RAW_ENTER, 436, [3, 9, 0, 5, 6, 7]).hit(RAW_EXIT, 4000, 0)
    recording.hit(RAW_EXIT, number, 0, pid=32).hit(RAW_ENTER, futex, [16, 129, 1, 5, 6, 7])
    assert traces(memprof, recording) == [
        "openat(dfd: CWD, filename: 0x10, flags: RDONLY|CLOEXEC)",
        "openat() = -1 ENOENT (No such file or directory)",
        "close_range(fd: 3, max_fd: 9)",
        "sys_exit(id: 4000, ret: 0)",
        f"sys_exit(id: {number}, ret: 0)",
        "futex(uaddr: 0x10, op: WAKE|PRIVATE_FLAG, val: 1)",
    ]


def test_damage_loses_only_what_it_touches(memprof):
    fields = [("int count", "i"), ("__data_loc char[] path", "I"), ("long last", "q")]
    crashing = Tracepoint("test:crashing", fields, '"%s", __print_symbolic(1, { 1 % 0, "X" })')
    broken = Tracepoint("test:broken", [(";;[", "i")])
    recording = Traced(crashing, broken).hit(crashing, 1, b"ok\0", 2).hit(broken, 1)
    recording.hit(crashing, 1, 500 << 16 | 24, 2, cut=20).hit(broken, 1).save(memprof)
    assert [s["args"] for s in memprof.samples()] == [
        {"count": 1, "path": "ok", "last": 2},
        None,
        {"count": 1, "path": None, "last": None},
        None,
    ]
    done = memprof.run("script")
    assert "crashing(count: 1, path: ?, last: ?)" in done.stdout
    assert done.stderr.count("\n") == 1 and "test:broken is corrupt" in done.stderr

    del recording.more_features[1]
    done = memprof.run("script", "-i", recording.save(memprof))
    assert done.stdout.count("\n") == 4 and done.stderr.count("lacks its tracepoints' formats") == 1


def test_a_tracepoint_that_an_earlier_release_recorded(memprof):
    recording = Recording(
        Event("sched:sched_switch", 2**32 + 7, SOFTWARE, f"{FIELDS} addr", 0, 1)
    )
    recording.timer_samples(1, 0x1000)
    done = memprof.run("script", "--json", "-i", recording.save(memprof))
    assert '"args":null' in done.stdout and '"kind":"none"' in done.stdout and not done.stderr


@pytest.fixture
def traced(memprof):
    """Runs a command with tracefs in sight, mounting it in a private namespace if need be."""
    require_sampling()
    prefix, place = ["env", "SYSFS_PATH=/sys"], "/sys/kernel/tracing"
    if not os.access(f"{place}/events", os.R_OK):
        require("unshare", "mount")
        prefix += ["unshare", "-m", "sh", "-c", 'mount -t tracefs nodev "$0" && exec "$@"', place]
    if subprocess.run([*prefix, "test", "-r", f"{place}/events/syscalls/enable"]).returncode:
        pytest.skip("the tracepoints of system calls are not readable")
    return lambda *command: tool(*prefix, *command, cwd=memprof.directory, env=memprof.environment)


@pytest.fixture
def calls(build):
    return build("trace_calls.c", "gcc", "-O1 -g")


EVENTS = ",".join(
    [f"syscalls:sys_enter_{call}" for call in "lseek openat mmap mprotect madvise".split()]
    + ["syscalls:sys_exit_openat", "sched:sched_process_exec"]
)
KNOWN_CALLS = [
    "lseek(fd: -7, offset: -5000000000, whence: END)",
    "openat(dfd: CWD, filename: *, flags: RDONLY|CLOEXEC|DIRECTORY)",
    "openat(dfd: 77, filename: *, flags: NOFOLLOW|TRUNC|WRONLY)",
    "mmap(len: 12288, prot: READ|WRITE, flags: PRIVATE|ANONYMOUS|NORESERVE)",
    "mprotect(start: *, len: 4096, prot: READ|EXEC)",
    "madvise(start: *, len_in: 8192, behavior: DONTNEED)",
    "lseek(fd: -8, offset: 1, whence: CUR)",
]


def marked_calls(text):
    """Only recent kernels give a path's text."""
    text = re.sub(r'(filename|start): (0x\w+|"[^"]*")', r"\1: *", text)
    found = re.findall(r"\b[a-z]+\(\w+: [^)]*\)", re.sub(r', __\w+_val: "[^"]*"', "", text))
    start = next(i for i, call in enumerate(found) if call.startswith("lseek(fd: -7"))
    return found[start:][: len(KNOWN_CALLS)]


def test_a_recording_has_the_arguments_and_perf_reads_them_too(memprof, traced, calls):
    traced(memprof.path, "record", "-q", "--no-heap", "-e", EVENTS, calls)
    text = memprof.run("script").stdout
    assert marked_calls(text) == KNOWN_CALLS
    assert re.search(r"openat\(\) = -1 EBADF .* <- main <- .*_start\n", text)
    samples = memprof.samples()
    assert samples[0]["args"]["filename"] == str(calls)
    assert {s["stack_status"] for s in samples[1:]} == {"complete"}

    theirs = tool("perf", "script", "-G", "-Ftrace", "-i", memprof.directory / "memprof.data")
    lines = theirs.splitlines()
    assert len(lines) == len(samples) and f"filename={calls} " in lines[0]
    mappings = [(s["args"], line) for s, line in zip(samples, lines) if "prot" in s["args"]]
    for args, line in mappings:
        assert f"len: {args['len']:#010x}, prot: {args['prot']:#010x}" in line
    assert len(mappings) >= 2


def test_perf_s_recordings_and_perf_trace_agree(memprof, traced, calls):
    require("perf")
    traced("sh", "-c", 'perf record -q -N -e "$0" -o - "$1" >piped', EVENTS, calls)
    traced("perf", "record", "-qN", "-e", "raw_syscalls:*", "-o", "numbered", calls)
    for name in "piped", "numbered":
        assert marked_calls(memprof.run("script", "-i", name).stdout) == KNOWN_CALLS
    traced("perf", "trace", "-e", "lseek,openat,mmap,mprotect,madvise", "-o", "theirs", calls)
    theirs = marked_calls((memprof.directory / "theirs").read_text())
    assert [call.replace("MADV_", "") for call in theirs] == KNOWN_CALLS


def test_perf_is_shown_a_tracepoint_only_once_its_format_is_there(memprof, traced):
    # The file gets its name once the program has started.
    copy = "until [ -e memprof.data ]; do sleep 0.01; done; cp memprof.data early"
    traced(memprof.path, "rec", "-q", "-e", "syscalls:sys_enter_brk", "sh", "-c", copy)
    for name, kind in ("early", SOFTWARE), ("memprof.data", TRACEPOINT):
        data = (memprof.directory / name).read_bytes()
        assert struct.unpack_from("<I", data, *struct.unpack_from("<Q", data, 24)) == (kind,)
    (memprof.directory / "cut").write_bytes(data[: sum(struct.unpack_from("<QQ", data, 40))])
    assert memprof.samples("-i", "cut")[0]["trace"].startswith("brk(")
