"""The shim changes nothing that a workload does, and says where it cannot track."""

import os
import shutil
import signal
import subprocess

import pytest
from conftest import BUILD, IS_ARM64, require_sampling, tool
from heap_support import (
    SHIM,
    assert_sites,
    preloading,
    record_touches,
    sites_in,
    touched,
    untracked_lines,
)

SITES = sites_in("heap_lives.c", "heap_plugin.c", "heap_plugin.cpp")
LIBRARY = "-O2 -g -shared -fPIC"
NOBODY = 65534


@pytest.fixture
def lives(build):
    """Bound at the start: the shim cannot walk out of a signal in the loader's lazy binding."""
    return build("heap_lives.c", "gcc", "-O2 -g -pthread -Wl,-z,now")


def assert_tracked(memprof, done, *labels):
    assert_sites(touched(memprof, done), SITES, labels)
    assert not untracked_lines(done)


def assert_untracked(memprof, done, cause):
    assert touched(memprof, done)["once"][0]["alloc_site"] is None
    (line,) = untracked_lines(done)
    assert cause in line


@pytest.mark.parametrize(
    "scenario, labels",
    [
        ("threads", "by_main by_thread"),
        ("forks", "before_fork in_child"),
        ("many_forks", "in_one_of_many"),
        ("execs", "before_exec once"),
        ("descriptors", "after_closing"),
    ],
)
def test_scenario(memprof, lives, scenario, labels):
    assert_tracked(memprof, record_touches(memprof, lives, scenario), *labels.split())


def test_allocation_in_a_signal_handler(memprof, lives):
    touches = touched(memprof, record_touches(memprof, lives, "signals"))
    assert_sites(touches, SITES, ["handler"])
    stacks = [sample["alloc_stack"] for sample in touches["handler"]]
    if IS_ARM64:
        assert {(len(stack), stack[-1]["code_object"]) for stack in stacks} == {(2, "[vdso]")}
    else:
        assert {stack[-1]["symbol"] for stack in stacks} == {"_start"}


@pytest.mark.parametrize(
    "compiler, flags, thread",
    [("gcc", "-O2", []), ("gcc", "-O0", ["in a thread"]), ("clang", "-O2", ["in a thread"])],
)
def test_each_block_has_its_own_stack_among_many_alike(memprof, build, compiler, flags, thread):
    """The shim recalls some stacks, and of others walks and sends only what has changed."""
    program = build("heap_paths.c", compiler, f"{flags} -pthread -Wl,-z,now")
    touches = touched(memprof, record_touches(memprof, program, *thread))
    assert {*"".join(touches)} == {*"-abvrhs"} and max(map(len, touches)) > 200
    for path, samples in touches.items():
        for sample in samples:
            names = [
                frame["symbol"] or "" for frame in sample["alloc_stack"] if not frame["inlined"]
            ]
            found = "".join(name[4] for name in reversed(names) if name.startswith("via_"))
            assert names[0] == "wander" and len(names) <= 64
            assert path.endswith(found) if len(names) == 64 else path[1:] == found


def test_code_at_a_reused_address_never_lends_its_name(memprof, build, lives):
    first = build("heap_plugin.c", "gcc", LIBRARY, "first.so")
    second = build("heap_plugin.c", "gcc", f"{LIBRARY} -DSECOND", "second.so")
    touches = touched(memprof, record_touches(memprof, lives, "plugins", first, second))
    (unloaded,) = touches.pop("unloaded")
    assert_sites(touches, SITES, ["plugin_1", "plugin_2"])
    assert unloaded["alloc_size"] == touches["plugin_1"][0]["alloc_size"]
    assert unloaded["alloc_site"] in (None, SITES["plugin_1"])


def test_cpp_loaded_by_c_throws_and_exits_threads(memprof, build, lives):
    plugin = build("heap_plugin.cpp", "g++", LIBRARY, "plugin.so")
    assert_tracked(memprof, record_touches(memprof, lives, "plugins", plugin), "plugin")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_workload_outlives_its_recorder(memprof, lives, number):
    require_sampling()
    with subprocess.Popen(
        [memprof.path, "record", "-q", lives, "outlive"],
        cwd=memprof.directory,
        env=memprof.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as recorder:
        try:
            assert recorder.stdout.readline().startswith(b"once")
            recorder.send_signal(number)
            recorder.stdin.close()
            assert b"done\n" in iter(recorder.stdout.readline, b"")
        finally:
            recorder.kill()


def test_the_users_preload_stays(memprof, build, lives):
    library = build("heap_interposer.c", "gcc", LIBRARY, "interposer.so")
    done = record_touches(memprof, lives, "once", env=preloading(memprof, library))
    assert_tracked(memprof, done, "once")
    assert "the interposer was called" in done.stderr


def test_static_program(memprof, build):
    done = record_touches(memprof, build("heap_lives.c", "gcc", "-O2 -g -static -w"), "once")
    assert_untracked(memprof, done, "static")


def test_setuid_program(memprof, tmp_path):
    if os.geteuid() != 0 or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("making a setuid program needs root, and a file system that allows it")
    program = shutil.copy("/usr/bin/id", tmp_path)
    os.chown(program, NOBODY, -1)
    os.chmod(program, 0o4700)
    done = memprof.run("record", program, "-u")
    if int(done.stdout) != NOBODY:
        pytest.skip("this process may not gain privileges")
    (line,) = untracked_lines(done)
    assert "setuid" in line


def test_program_with_a_malloc_of_its_own(memprof, build):
    flags = "-O2 -g -fno-builtin -rdynamic"
    done = record_touches(memprof, build("heap_own_malloc.c", "gcc", flags))
    assert_untracked(memprof, done, "malloc of its own")


def test_cleared_environment(memprof, lives):
    assert_untracked(memprof, record_touches(memprof, "env", "-i", lives, "once"), "LD_PRELOAD")


@pytest.mark.parametrize("ending", ["--duration=0.05", "true"])
def test_attached_program(memprof, ending):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target:
        done = memprof.run("record", "-p", target.pid, ending)
    assert len(untracked_lines(done)) == 1


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_sanitized_workload_runs(memprof, build, compiler):
    program = build("heap_lives.c", compiler, "-O1 -g -pthread -fsanitize=address")
    options = memprof.environment["ASAN_OPTIONS"] + ":detect_leaks=0"
    done = memprof.record(program, "execs", env={"ASAN_OPTIONS": options})
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["once", "before_exec", "once"]


def test_no_heap_leaves_the_environment_alone(memprof, lives):
    assert SHIM in memprof.record("env").stdout
    assert SHIM not in memprof.record("--no-heap", "env").stdout
    done = record_touches(memprof, "--no-heap", lives, "once")
    assert touched(memprof, done)["once"][0]["unresolved"] == "untracked_heap"


def test_time_in_the_shim_is_the_profilers(memprof, lives):
    done = memprof.run("record", "--source", "timer", "-F", 4000, lives, "busy")
    rows = memprof.rows("kind,code_object")
    assert {row["kind"] for row in rows if row["code_object"] == SHIM} == {"profiler"}
    assert {row["code_object"] for row in rows if row["kind"] == "profiler"} == {SHIM}
    for text in (done.stderr, memprof.run("report").stdout):
        assert "--no-heap" in text and "--heap-min-size" in text
    assert len({row["symbol"] for row in memprof.rows("symbol", "--where", "kind=profiler")}) > 1
    for words in "report", "report -s symbol,srcline,code_object", "annotate --top 100":
        text = memprof.run(*words.split()).stdout
        assert text.count("(heap tracking)") == {"report": 1, "annotate --top 100": 0}.get(words, 2)
        assert text.count(SHIM) == ("code_object" in words)


@pytest.mark.parametrize("prefix", ["usr", "with space:and colon"])
def test_installed_tree(memprof, lives, tmp_path, prefix):
    for directory, name in (("bin", "memprof"), ("lib/memprof", SHIM)):
        os.makedirs(tmp_path / prefix / directory)
        shutil.copy(BUILD / name, tmp_path / prefix / directory)
    memprof.path = tmp_path / "link"
    memprof.path.symlink_to(tmp_path / prefix / "bin" / "memprof")
    assert_tracked(memprof, record_touches(memprof, lives, "once"), "once")

    (tmp_path / prefix / "lib/memprof" / SHIM).unlink()
    assert_untracked(memprof, record_touches(memprof, lives, "once"), SHIM)


def test_shim_needs_libc_alone():
    dynamic = tool("readelf", "-d", BUILD / SHIM)
    assert [line.split()[-1] for line in dynamic.splitlines() if "NEEDED" in line] == [
        "[libc.so.6]"
    ]
