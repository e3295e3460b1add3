"""A program behaves under the shim as it does alone. Where it could not, the shim stands down."""

import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, LIBC, tool
from heap_support import SHIM, assert_sites, record_touches, sites_in, touched, untracked_lines

PR_GET_TSC = 25
SITES = sites_in("harm.c", "heap_callback.c")
FLAGS = "-O2 -g -pthread -fno-builtin-malloc -fno-builtin-free"
# Folders that each hold an older glibc in lib64 and usr, with colons between them.
SYSROOTS = list(filter(None, os.environ.get("MEMPROF_OLD_SYSROOTS", "").split(":")))


@pytest.fixture
def harm(build):
    return build("harm.c", "gcc", FLAGS)


@pytest.fixture
def plugin(build):
    return build("harm_plugin.cpp", "g++", "-O2 -shared -fPIC", "plugin.so")


@pytest.fixture
def echo_32(build):
    return build("harm_echo.c", "gcc", "-m32 -nostdlib /lib32/libc.so.6")


def assert_tracked(memprof, done, *labels):
    assert_sites(touched(memprof, done), SITES, labels)
    assert not untracked_lines(done)


def assert_stood_down(done, cause):
    (line,) = untracked_lines(done)
    assert cause in line


def test_a_walk_of_a_threads_own_stack_makes_no_system_call(memprof, harm):
    """The filter is the recorder's too, as in a container, so the shim stays."""
    recorder, memprof.path = memprof.path, harm
    command = recorder, "record", "--source=faults", harm, "in_threads"
    done = memprof.run("sandbox_then_exec", "no_copies", *command)
    memprof.path = recorder
    for touch in touched(memprof, done)["once"]:
        assert "far_below" in [frame["symbol"] for frame in touch["alloc_stack"][:-1]]


def test_a_plugins_own_operator_new(memprof, harm, plugin):
    subprocess.run([harm, "plugin_new", plugin], check=True, capture_output=True)
    assert_tracked(memprof, record_touches(memprof, harm, "plugin_new", plugin), "once")


def test_the_shim_takes_little_of_the_address_space(memprof, harm):
    alone = int(tool(harm, "print_size"))
    assert int(memprof.record(harm, "print_size").stdout) < alone + (3 << 19)
    assert_tracked(memprof, record_touches(memprof, harm, "loose_limits"), "once")


@pytest.mark.parametrize("way", ["malloc", "realloc", "mmap", "lock"])
def test_the_shim_gives_way_at_a_limit(memprof, harm, way):
    done = record_touches(memprof, harm, "tight_limit", way, int(tool(harm, "print_size")))
    assert_sites(touched(memprof, done), SITES, ["once"])
    assert_stood_down(done, "limit on memory")


@pytest.mark.parametrize("way", ["strict", "tsc", "filter", "threads"])
def test_sandbox(memprof, harm, way):
    if way == "tsc" and LIBC.prctl(PR_GET_TSC, ctypes.byref(ctypes.c_int())) != 0:
        pytest.skip("this kernel cannot deny a program the CPU's counter")
    done = record_touches(memprof, harm, "sandbox", way)
    assert_sites(touched(memprof, done), SITES, ["once"])
    assert_stood_down(done, "seccomp")


def test_asking_about_seccomp_restricts_nothing(memprof, harm):
    assert_tracked(memprof, record_touches(memprof, harm, "sandbox_probe"), "once")


@pytest.mark.parametrize("linking", ["", "-static -w"])
def test_inherited_filter(memprof, build, harm, linking):
    launcher = build("harm.c", "gcc", f"{FLAGS} {linking}")
    done = record_touches(memprof, launcher, "sandbox_then_exec", "harsh", harm, "once")
    assert touched(memprof, done)["once"][0]["alloc_site"] is None
    assert any("seccomp" in line for line in untracked_lines(done))


@pytest.mark.parametrize("thread", [[], ["in a thread"]])
@pytest.mark.parametrize("way", ["unmapped", "unseen", "stale", "inside", "race"])
def test_memory_above_a_coroutines_stack_goes_away(memprof, harm, way, thread):
    assert_tracked(memprof, record_touches(memprof, harm, "coroutine", way, *thread), "coroutine")


@pytest.mark.parametrize("way", ["dlsym", "__libc_free"])
def test_free_by_another_name(memprof, harm, way):
    done = record_touches(memprof, harm, "unseen_free", way)
    assert_tracked(memprof, done, "unknown", "once")


@pytest.mark.parametrize("way", ["deepbind", "dlmopen", "next"])
def test_a_library_that_frees_out_of_sight(memprof, harm, plugin, way):
    done = record_touches(memprof, harm, "unseen_free", way, plugin)
    assert touched(memprof, done)["unknown"][0]["alloc_site"] is None
    assert_stood_down(done, "RTLD_DEEPBIND")


def test_the_loader_sees_its_true_caller(memprof, build, plugin):
    program = build("harm.c", "gcc", f"{FLAGS} -Wl,--enable-new-dtags,-rpath,$ORIGIN/lib")
    (memprof.directory / "lib").mkdir()
    shutil.copy(plugin, memprof.directory / "lib")
    program = shutil.copy(program, memprof.directory)
    assert_tracked(memprof, record_touches(memprof, program, "loader", plugin.name), "once")


def test_syscall_is_passed_on_by_a_jump():
    code = tool("objdump", "-d", BUILD / SHIM)
    body = re.search(r"<(?:syscall|pass_call)>:\n(.*?)\n\n", code, re.S)[1]
    assert re.search(r"jmp +\*|\tbr\t", body) and not re.search(r"call +\*|\tblr\t", body)


def start_everyhow(memprof, harm, root, program):
    path = {"PATH": f"/nowhere::{program.parent}"}
    done = memprof.record(harm, "start", root, program, env=path)
    assert "preload" not in done.stderr.lower().replace("memprof's ld_preload", "")
    return done.stdout.splitlines()


def test_children_keep_the_shim(memprof, build, harm):
    lines = start_everyhow(memprof, harm, "", build("harm_echo.c"))
    assert lines[:-1] == [f"2 word {BUILD / SHIM}"] * 11


def test_starting_a_program_leaves_the_starter_as_it_was(memprof, harm):
    done = record_touches(memprof, harm, "starter", shutil.copy("/bin/true", memprof.directory))
    assert_sites(touched(memprof, done), SITES, ["once"])


def test_more_processes_than_rings(memprof, harm):
    done = memprof.record(harm, "crowd")
    assert "512 rings" in done.stderr and "512 rings" in memprof.run("report").stdout


def test_the_shim_calls_nothing_that_a_sanitizer_watches():
    imports = tool("nm", "--dynamic", "--undefined-only", BUILD / SHIM)
    assert "environ" in imports and not re.search(r" (mem|str)", imports)


def test_32_bit_child(memprof, harm, echo_32):
    assert start_everyhow(memprof, harm, "", echo_32)[:-1] == ["2 word -"] * 11


def test_32_bit_command(memprof, echo_32):
    script = memprof.directory / "script"
    script.write_text(f"#! {echo_32} word\n")
    script.chmod(0o700)
    for command in echo_32, script, echo_32.name:
        done = memprof.record(command, env={"PATH": str(echo_32.parent)})
        assert done.stdout.endswith(" -\n") and "ld.so" not in done.stderr
        assert_stood_down(done, "32-bit")


def test_shell_goes_on_tracking_after_a_32_bit_child(memprof, harm, echo_32):
    done = record_touches(memprof, "sh", "-c", f"{echo_32} >&2; {harm} once")
    assert "ld.so" not in done.stderr
    assert_sites(touched(memprof, done), SITES, ["once"])


def test_the_users_preload_stays_where_the_shim_goes(memprof, echo_32):
    done = memprof.record("sh", "-c", f'LD_PRELOAD="libm.so.6 $LD_PRELOAD:libdl.so.2" {echo_32}')
    assert done.stdout.endswith(" libm.so.6 libdl.so.2\n")


def test_chroot(memprof, build, harm):
    if os.geteuid():
        pytest.skip("chroot needs root")
    root, echo = memprof.directory / "root", build("harm_echo.c")
    for file in ["/bin/sh", *re.findall(r"/\S+", tool("ldd", echo))]:
        os.makedirs(root / Path(file).parent.relative_to("/"), exist_ok=True)
        shutil.copy(echo if file == "/bin/sh" else file, f"{root}{file}")
    lines = start_everyhow(memprof, harm, root, Path("/bin/sh"))
    assert lines[:-1] == ["2 word -"] * 11 and SHIM not in lines[-1]


def test_musl(memprof, build):
    done = memprof.record(build("harm_echo.c", "musl-gcc"))
    assert done.stdout.endswith(f"{SHIM}\n")
    assert_stood_down(done, "glibc 2.17")


def test_the_shim_asks_for_nothing_that_an_old_glibc_lacks():
    versions = set(re.findall(r"Name: (\S+) +Flags", tool("readelf", "-V", BUILD / SHIM)))
    assert versions and versions <= {"GLIBC_2.2.5", "GLIBC_2.3.2"}


if SYSROOTS:

    @pytest.mark.parametrize("sysroot", SYSROOTS)
    @pytest.mark.parametrize("position", ["-no-pie -fno-pie", "-pie -fpie"])
    def test_old_glibc(memprof, build, sysroot, position):
        libraries = f"{sysroot}/lib64"
        flags = (
            f"{FLAGS} {position} --sysroot={sysroot} -B{sysroot}/usr/lib64 -L{sysroot}/usr/lib64 "
            f"-Wl,--dynamic-linker={libraries}/ld-linux-x86-64.so.2 "
            f"-Wl,--disable-new-dtags,-rpath,{libraries}"
        )
        done = record_touches(memprof, build("heap_callback.c", "gcc", flags))
        assert_tracked(memprof, done, "compare")
        for touch in touched(memprof, done)["compare"]:
            assert "sort" in {frame["symbol"] for frame in touch["alloc_stack"]}
