"""A sample gets the block that was live at its moment, and the line that allocated it."""

import ctypes.util
import shutil
import subprocess

import pytest
from conftest import require
from heap_support import assert_sites, preloading, record_touches, sites_in, touched

LARGE = 4 * 4096
C_SITES = sites_in("heap_blocks.c")
C_LABELS = {*C_SITES, "untracked"} - {"past_typed_wrapper"}
CPP_SITES = sites_in("heap_containers.cpp")
RUST_SITES = sites_in("heap_collections.rs")

pytestmark = pytest.mark.system_debug_files


def with_allocator(memprof, name):
    library = name and ctypes.util.find_library(name)
    if name and not library:
        pytest.skip(f"lib{name} is not installed")
    return preloading(memprof, library) if name else {}


def blocks_program(build, compiler="gcc", flags="-O2 -g"):
    return build("heap_blocks.c", compiler, f"{flags} -pthread")


@pytest.mark.parametrize(
    "compiler, flags, allocator",
    [
        ("gcc", "-O2 -g", None),
        ("gcc", "-O0 -g -fno-pie -no-pie", None),
        ("gcc", "-O2 -g -fno-plt -D_FORTIFY_SOURCE=2", None),
        ("gcc", "-O2 -g -fPIE -pie -Wl,-z,noseparate-code", None),
        ("clang", "-O2 -g", None),
        ("gcc", "-O2 -g", "jemalloc"),
        ("gcc", "-O2 -g", "tcmalloc_minimal"),
    ],
)
def test_c(memprof, build, compiler, flags, allocator):
    done = record_touches(
        memprof, blocks_program(build, compiler, flags), env=with_allocator(memprof, allocator)
    )
    touches = touched(memprof, done)
    assert_sites(touches, C_SITES, C_LABELS)
    assert touches["first_owner"][-1]["addr"] == touches["second_owner"][-1]["addr"]


def test_fields_of_a_block(memprof, build):
    touches = touched(memprof, record_touches(memprof, blocks_program(build)))
    site = C_SITES["wrapped"]
    expected = {
        "kind": "heap",
        "variable": None,
        "data": site,
        "data_offset": 40 * 256 + 8,
        "data_symbol": f"{site}+0x2808",
        "data_object": "[heap]",
        "alloc_function": "book_new",
        "alloc_size": 64 * 256,
    }
    (sample,) = touches["wrapped"]
    assert {name: sample[name] for name in expected} == expected
    stack = [(frame["symbol"], frame["inlined"]) for frame in sample["alloc_stack"]]
    assert stack[:3] == [("checked", False), ("inlined_wrapper", True), ("book_new", False)]
    assert stack[-1] == ("_start", False)
    assert sample["alloc_stack"][2]["srcline"] == site

    assert touches["inlined"][0]["alloc_function"] == "inlined_maker"
    assert touches["tail_call"][0]["alloc_stack"][0]["tail_call"]
    for label in ("calloc", "aligned_alloc", "posix_memalign", "realloc"):
        assert (touches[label][0]["alloc_size"], touches[label][0]["data_offset"]) == (LARGE, 8192)
    (freed,) = touches["untracked"]
    assert (freed["kind"], freed["unresolved"]) == ("heap", "untracked_heap")
    assert freed["alloc_size"] is freed["alloc_stack"] is None


def test_users_name_further_wrappers(memprof, build):
    done = record_touches(memprof, blocks_program(build))
    touches = touched(memprof, done, "--alloc-wrapper", "other", "--alloc-wrapper", "get_b*")
    assert touches["typed_wrapper"][0]["alloc_site"] == C_SITES["past_typed_wrapper"]
    assert touches["wrapped"][0]["alloc_site"] == C_SITES["wrapped"]


def test_without_debug_info_the_site_is_a_place_in_a_function(memprof, build):
    done = record_touches(memprof, blocks_program(build, flags="-O2"))
    (sample,) = touched(memprof, done)["typed_wrapper"]
    assert sample["alloc_site"].startswith("get_bytes+0x")
    assert (sample["alloc_function"], sample["unresolved"]) == ("get_bytes", "no_debug_info")


def test_a_missing_binary_gives_no_site(memprof, build, tmp_path):
    program = shutil.copy(blocks_program(build), tmp_path)
    record_touches(memprof, "--no-store", program)
    shutil.copy("/bin/true", program)
    rows = memprof.rows("alloc_site,unresolved", "--where", f"alloc_size={LARGE}")
    assert [(row["alloc_site"], row["unresolved"]) for row in rows] == [(None, "binary_missing")]


def test_min_size_passes_over_small_blocks(memprof, build):
    done = record_touches(memprof, "--heap-min-size", LARGE, blocks_program(build))
    touches = touched(memprof, done)
    assert touches["malloc"][0]["alloc_site"] == C_SITES["malloc"]
    assert touches["realloc"][0]["alloc_site"] == C_SITES["realloc"]
    assert {sample["unresolved"] for sample in touches["first_owner"]} == {"untracked_heap"}


@pytest.mark.parametrize(
    "compiler, flags, allocator",
    [
        ("g++", "-O2", None),
        ("g++", "-O2 -static-libstdc++", None),
        ("clang++", "-O2", None),
        ("g++", "-O2", "jemalloc"),
        ("g++", "-O2", "tcmalloc_minimal"),
    ],
)
def test_cpp(memprof, build, compiler, flags, allocator):
    program = build("heap_containers.cpp", compiler, f"-std=c++17 -g {flags}")
    touches = touched(
        memprof, record_touches(memprof, program, env=with_allocator(memprof, allocator))
    )
    assert_sites(touches, CPP_SITES, {*CPP_SITES, "untracked"})
    for label in ("map", "unordered_map", "make_unique"):
        sample = touches[label][0]
        assert (sample["alloc_function"], sample["alloc_size"]) == ("core::fill_containers", 64)


@pytest.mark.parametrize("compiler, level", [("g++", "-O2"), ("clang++", "-O0")])
def test_callers_tell_the_blocks_of_a_shared_site_apart(memprof, build, compiler, level):
    program = build("heap_callers.cpp", compiler, f"{level} -g")
    touches = touched(memprof, record_touches(memprof, program))
    callers = {label: sample["alloc_caller"] for label, (sample,) in touches.items()}
    assert callers == sites_in("heap_callers.cpp") | {"unshared": None, "in_main": None}
    assert touches["plain"][0]["alloc_site"] == touches["delegated"][0]["alloc_site"]


@pytest.mark.parametrize("has_debug_info", [True, False])
def test_rust(memprof, build, tmp_path, has_debug_info):
    program = shutil.copy(build("heap_collections.rs", "rustc", "-g -C opt-level=3"), tmp_path)
    if not has_debug_info:
        subprocess.run(["strip", "--strip-debug", program], check=True)
    touches = touched(memprof, record_touches(memprof, program))
    functions = {sample["alloc_function"] for samples in touches.values() for sample in samples}
    assert functions == {"heap_collections::fill_collections"}
    if has_debug_info:
        assert_sites(touches, RUST_SITES, RUST_SITES)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_timer_samples_get_their_blocks(memprof, build, compiler):
    memprof.record("--source", "timer", "-F", 4000, build("heap_walks.c", compiler))
    for function, site in sites_in("heap_walks.c").items():
        rows = memprof.rows("alloc_site", "--symbols", function, "--where", "kind=heap")
        assert [row["alloc_site"] for row in rows] == [site]


def test_perf_reads_a_recording_with_blocks(memprof, build):
    require("perf")
    record_touches(memprof, blocks_program(build))
    command = ["perf", "script", "-G", "-F", "addr", "-i", memprof.directory / "memprof.data"]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    assert len(lines) == len(memprof.samples())
