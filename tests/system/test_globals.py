"""Names of globals and mappings. The programs fault at known places and print each address."""

import os
import re
import shutil

import pytest
from conftest import IS_ARM64, tool

SPOT = 5000
FLAGS = "-O2 -g -pthread"
OTHER_TLS_DIALECT = "-mtls-dialect=" + ("trad" if IS_ARM64 else "gnu2")
LIBRARY = "-O2 -g -shared -fPIC"
NO_BUILD_ID = "-Wl,--build-id=none"


class Run:
    """A recorded run, and the samples of the faults that it announced."""

    def __init__(self, memprof, *command, options=()):
        self.memprof = memprof
        done = memprof.record("--source", "faults", "-c", 1, *options, "--", *command)
        self.announced = [line.split() for line in done.stdout.splitlines()]
        assert self.announced

    def in_order(self, *arguments):
        samples = self.memprof.samples(*arguments)
        found = []
        # From the end, as the loader may have faulted at the same address earlier.
        remaining = reversed(samples)
        for label, pid, address in reversed(self.announced):
            place = (int(pid), address)
            sample = next((s for s in remaining if (s["pid"], s["addr"]) == place), None)
            assert sample, f"no sample for {label}"
            found.insert(0, (label, sample))
        return found

    def touches(self, *arguments):
        return dict(self.in_order(*arguments))


def name_of(sample):
    return sample["kind"], sample["variable"], sample["data_offset"], sample["data_object"]


def assert_named(sample, variable, owner, offset=SPOT, kind="global"):
    assert name_of(sample) == (kind, variable, offset, owner)
    assert sample["data_symbol"] == f"{variable}+{offset:#x}"


def assert_unnamed(sample, owner, reason):
    assert (sample["variable"], sample["data_object"]) == (None, owner)
    assert sample["unresolved"] == reason
    assert sample["data_symbol"] == sample["addr"]


def install(built, path):
    """Puts a new file there, as a linker does."""
    path.unlink(missing_ok=True)
    return shutil.copy(built, path)


@pytest.mark.parametrize(
    "compiler, linker, flags",
    [
        ("gcc", "bfd", "-O0 -fPIE -pie"),
        ("gcc", "bfd", "-fno-pie -no-pie"),
        ("gcc", "bfd", "-static"),
        ("gcc", "bfd", "-fPIE -static-pie"),
        ("gcc", "bfd", "-Wl,-z,noseparate-code -Wl,-z,max-page-size=0x200000"),
        ("gcc", "lld", "-fPIE -pie"),
        ("clang", "bfd", "-fPIE -pie"),
        ("clang", "lld", "-O0 -fno-pie -no-pie"),
        ("clang", "lld", "-static"),
    ],
)
def test_every_kind_of_place(memprof, build, tmp_path, compiler, linker, flags):
    program = build("globals.c", compiler, f"{FLAGS} {flags} -fuse-ld={linker}")
    (tmp_path / "table.bin").write_bytes(bytes(3 * 4096))
    touches = Run(memprof, program, "table.bin").touches()

    for label in ("data", "bss", "rodata"):
        assert_named(touches[label], f"in_{label}", "globals")
    assert_named(touches["large"], "large", "globals", 200 * 4096 + 8)
    assert_named(touches["thread_bss"], "large", "globals")
    assert_named(touches["file_static"], "file_static", "globals")
    assert_named(touches["alias"], "aliased", "globals")
    assert_named(touches["dotted"], "package.table", "globals")
    assert_named(touches["tdata"], "in_tdata", "globals", kind="tls")
    for label in ("tbss", "thread_tbss"):
        assert_named(touches[label], "in_tbss", "globals", kind="tls")

    for label in ("first_static", "second_static"):
        assert_named(touches[label], "counts", "globals")
    assert len(memprof.rows("data", "--where", "variable=counts")) == 2

    assert_named(touches["first_byte"], "before_gap", "globals", 0)
    assert_named(touches["last_byte"], "before_gap", "globals", 99)
    assert_unnamed(touches["gap"], "globals", "no_variable")

    for label, kind in (("stack", "stack"), ("thread_stack", "stack"), ("heap", "heap")):
        assert (touches[label]["kind"], touches[label]["data_object"]) == (kind, f"[{kind}]")
    assert name_of(touches["file"]) == ("mapped", None, SPOT, "table.bin")
    kind, mapping = ("mapped", "[anon]") if "-static" in flags else ("heap", "[heap]")
    assert name_of(touches["anonymous"]) == (kind, None, SPOT, mapping)


def assert_library_named(touches, owner, table="library_bss"):
    assert_named(touches["library_bss"], table, owner)
    for name in ("library_data", "library_static"):
        assert_named(touches[name], name, owner)
    for name in ("library_tls", "library_static_tls"):
        assert_named(touches[name], name, owner, kind="tls")


@pytest.mark.parametrize(
    "compiler, linker, library_flags, program_flags",
    [
        ("gcc", "bfd", "", "-fPIE -pie"),
        ("gcc", "bfd", "-ftls-model=initial-exec", "-fno-pie -no-pie"),
        ("gcc", "bfd", "-O0", "-O0 -fPIE -pie"),
        ("gcc", "bfd", OTHER_TLS_DIALECT, "-fPIE -pie"),
        # On arm64, lld links only descriptors.
        ("gcc", "lld", "-O0" if IS_ARM64 else f"{OTHER_TLS_DIALECT} -O0", "-fPIE -pie"),
        ("clang", "lld", "", "-fno-pie -no-pie"),
    ],
)
def test_library_and_copy_relocation(
    memprof, build, compiler, linker, library_flags, program_flags
):
    link = f"-fuse-ld={linker}"
    library = build("globals_library.c", compiler, f"{LIBRARY} {link} {library_flags}", "libg.so")
    program = build("globals_linked.c", compiler, f"{FLAGS} {link} {program_flags} {library}")
    # On arm64 a PIE reaches the library's own variable.
    is_copied = not IS_ARM64 or "-no-pie" in program_flags
    assert bool(re.search(r"_COPY .* copied", tool("readelf", "-rW", program))) == is_copied
    touches = Run(memprof, program).touches()
    assert_library_named(touches, "libg.so")
    assert_named(touches["tls_by_program"], "library_tls", "libg.so", SPOT + 8, "tls")
    for label in ("copied", "copied_by_library"):
        assert_named(touches[label], "copied", "globals_linked" if is_copied else "libg.so")


def plugin(build, name, linker="bfd"):
    flags = f"{LIBRARY} -fuse-ld={linker} -DTABLE={name}_table"
    return build("globals_library.c", "gcc", flags, f"lib{name}.so")


def run_plugins(memprof, build, *libraries, options=()):
    """A run of the libraries in turn, which share their addresses."""
    run = Run(memprof, build("globals_plugins.c"), *libraries, options=options)
    if len({address for label, _, address in run.announced if label == "library_bss"}) > 1:
        pytest.skip("the loader put the libraries at different addresses")
    return run


def split_turns(touches):
    starts = [i for i, (label, _) in enumerate(touches) if label == "library_bss"]
    return [dict(touches[a:b]) for a, b in zip(starts, [*starts[1:], None])]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_libraries_use_one_address_in_turn(memprof, build, linker):
    names = ["one", "two", "one"]
    run = run_plugins(memprof, build, *(plugin(build, name, linker) for name in names))
    for name, touches in zip(names, split_turns(run.in_order()), strict=True):
        assert_library_named(touches, f"lib{name}.so", f"{name}_table")


def test_missing_library_does_not_take_its_forerunners_names(memprof, build, tmp_path):
    second = install(plugin(build, "two"), tmp_path / "libtwo.so")
    run = run_plugins(memprof, build, plugin(build, "one"), second, options=["--no-store"])
    second.unlink()
    one, two = split_turns(run.in_order())
    assert_library_named(one, "libone.so", "one_table")
    assert [sample["variable"] for sample in two.values()] == [None] * 6
    for label in ("library_bss", "library_data", "library_tls"):
        assert two[label]["unresolved"] == "binary_missing"


def test_fork_and_exec(memprof, build):
    first, second = (
        build("globals_fork.c", "gcc", f"-O2 -fno-pie -no-pie -DTABLE={name}_table", name)
        for name in ("one", "two")
    )
    touches = Run(memprof, first, second).touches()
    assert len({sample["addr"] for sample in touches.values()}) == 1
    assert touches["child"]["pid"] == touches["executed"]["pid"] != touches["parent"]["pid"]
    assert_named(touches["child"], "one_table", "one")
    assert_named(touches["executed"], "two_table", "two")
    assert_named(touches["parent"], "one_table", "one")


def test_stripped_library_has_its_exported_names(memprof, build, tmp_path):
    library = tmp_path / "libone.so"
    tool("strip", "-o", library, plugin(build, "one"))
    touches = run_plugins(memprof, build, library).touches()
    assert_named(touches["library_bss"], "one_table", "libone.so")
    assert_named(touches["library_tls"], "library_tls", "libone.so", kind="tls")
    for label in ("library_static", "library_static_tls"):
        assert_unnamed(touches[label], "libone.so", "no_symbols")


def version(build, variable, flags):
    """Builds of globals.c that differ only in one variable's name."""
    return build("globals.c", "gcc", f"{FLAGS} {flags} -DIN_BSS={variable}")


def split_debug_file(built, program, debug_file, link=True):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", built, debug_file)
    tool("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link, built, program)


with_and_without_build_id = pytest.mark.parametrize("flags", ["-Wl,--build-id", NO_BUILD_ID])


@with_and_without_build_id
@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug"])
def test_debuglink(memprof, build, tmp_path, flags, place):
    program, debug_file = tmp_path / "app", tmp_path / place
    split_debug_file(version(build, "old_bss", flags), program, debug_file)
    run = Run(memprof, program, options=["--no-store"])
    touches = run.touches()
    assert_named(touches["bss"], "old_bss", "app")
    assert_named(touches["tbss"], "in_tbss", "app", kind="tls")
    assert touches["bss"]["srcline"].startswith("globals.c:")

    tool("objcopy", "--only-keep-debug", version(build, "new_bss", flags), debug_file)
    assert_unnamed(run.touches()["bss"], "app", "no_symbols")


@with_and_without_build_id
def test_store_keeps_the_debug_file(memprof, build, tmp_path, flags):
    program, debug_file = tmp_path / "app", tmp_path / "app.debug"
    split_debug_file(version(build, "old_bss", flags), program, debug_file)
    run = Run(memprof, program)
    split_debug_file(version(build, "new_bss", flags), program, debug_file)
    assert_named(run.touches()["bss"], "old_bss", "app")


def test_debug_file_by_build_id(memprof, build, tmp_path):
    built, program = version(build, "old_bss", "-Wl,--build-id"), tmp_path / "app"
    digits = re.search(r"Build ID: (\w+)", tool("readelf", "-n", built))[1]
    debug_file = tmp_path / f"root/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"
    split_debug_file(built, program, debug_file, link=False)
    run = Run(memprof, program)
    assert_unnamed(run.touches()["bss"], "app", "no_symbols")
    assert_named(run.touches("--symfs", "root")["bss"], "old_bss", "app")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_names(memprof, build, compiler):
    touches = Run(memprof, build("globals_names.cpp", compiler, "-O2 -std=c++17", "app")).touches()
    assert_named(touches["namespace"], "shop::orders", "app")
    assert_named(touches["thread_local"], "shop::scratch", "app", kind="tls")
    assert_named(touches["template"], "shop::Pool<long, 4>::slots", "app")
    assert_named(touches["anonymous"], "(anonymous namespace)::hidden", "app")
    assert_named(touches["internal"], "internal", "app")
    assert_named(touches["function_static"], "shop::restock(int)::shelf", "app")
    assert touches["function_static"]["symbol"] == "shop::restock"


@pytest.mark.parametrize("flags", ["-O", "-O -Csymbol-mangling-version=v0"])
def test_rust_names(memprof, build, flags):
    sample = Run(memprof, build("globals_names.rs", "rustc", flags, "app")).touches()["static"]
    assert_named(sample, "globals_names::shop::ORDERS", "app", 0x80008)
    assert sample["symbol"] == "globals_names::shop::restock"


def change(program, how, rebuilt):
    if how == "removed":
        program.unlink()
    elif how == "rebuilt":
        install(rebuilt, program)
    else:
        # Neither the inode nor the time gives this one away.
        before = program.stat()
        program.write_bytes(rebuilt.read_bytes())
        os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))


each_change = pytest.mark.parametrize("how", ["removed", "rebuilt", "overwritten"])


@with_and_without_build_id
@each_change
def test_store_outlives_the_binary(memprof, build, tmp_path, flags, how):
    program = install(version(build, "old_bss", flags), tmp_path / "app")
    run = Run(memprof, program)
    change(program, how, version(build, "new_bss", flags))
    assert_named(run.touches()["bss"], "old_bss", "app")
    assert str(program) not in memprof.run("report").stderr


@with_and_without_build_id
@each_change
def test_changed_binary_without_the_store(memprof, build, tmp_path, flags, how):
    original = version(build, "old_bss", flags)
    program = install(original, tmp_path / "app")
    run = Run(memprof, program, options=["--no-store"])
    change(program, how, version(build, "new_bss", flags))

    touches = run.touches()
    for label in ("data", "bss", "large", "rodata"):
        assert (touches[label]["variable"], touches[label]["unresolved"]) == (
            None,
            "binary_missing",
        )
        assert (touches[label]["symbol"], touches[label]["srcline"]) == (None, None)
    # Only the binary could say that an anonymous mapping is its .bss.
    assert [touches[label]["data_object"] for label in ("data", "large")] == ["app", "[anon]"]
    report = memprof.run("report")
    assert "_bss" not in report.stdout
    cause = "is missing" if how == "removed" else "has changed"
    assert report.stderr.count(f"{program} {cause}") == 1

    (tmp_path / "copies").mkdir()
    install(original, tmp_path / "copies/app")
    assert_named(run.touches("--symfs", "copies")["bss"], "old_bss", "app")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_thread_local_behind_a_pointer_in_threads_that_end_at_once(memprof, build, compiler):
    program = build("globals_tls_pointer.c", compiler, "-O2 -g -pthread")
    memprof.record("--source", "faults", program)
    samples = memprof.samples("--where", "symbol=touch*", "-t", "store")
    assert [(s["kind"], s["data_path"]) for s in samples] == [("tls", "counts[4000]")] * 4
