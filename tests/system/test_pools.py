"""A pool's chunks are no objects, and memprof/pool.h shows its blocks."""

import pytest
from conftest import IS_ARM64, PROGRAMS, ROOT, tool
from heap_support import record_touches, sites_in, touched

INCLUDE = f"-I{ROOT}/include"
STRICT = "-Wall -Wextra -Wshadow -Wconversion -Wcast-qual -pedantic -Werror"
SITES = sites_in("heap_pool_header.c", "heap_pool_strict.c")


@pytest.mark.parametrize(
    "compiler, flags", [("g++", "-O2"), ("clang++", "-O0"), ("clang++", "-O2 -DCARVER=inline")]
)
def test_chunks_are_told_from_objects(memprof, build, compiler, flags):
    program = build("heap_pools.cpp", compiler, f"-std=c++17 -g {flags}")
    touches = touched(memprof, record_touches(memprof, program))
    pools = {label for label, (sample,) in touches.items() if sample["unresolved"] == "inside_pool"}
    objects = {label for label, (sample,) in touches.items() if sample["alloc_site"]}
    assert pools == {label for label in touches if label.startswith("pool_")} and len(pools) == 14
    assert objects == set(touches) - pools and len(objects) == 10

    (sample,) = touches["pool_refilled"]
    assert (sample["kind"], sample["data"], sample["alloc_size"]) == ("heap", "[heap]", None)
    assert "Refilled::refill" in [frame["symbol"] for frame in sample["alloc_stack"]]
    report = memprof.report("--where", "symbol=*load_byte*", "--where", "kind=heap")
    (coverage,) = report["coverage"]
    assert (coverage["object_cost"], coverage["inside_pool"]) == (len(objects), len(pools))


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-O2 -fno-pie -no-pie"),
        ("gcc", "-O0" if IS_ARM64 else "-O0 -masm=intel"),
        ("clang", "-O2 -fno-pie -no-pie -fuse-ld=lld"),
    ],
)
def test_blocks_that_a_pool_shows(memprof, build, compiler, flags):
    program = build("heap_pool_header.c", compiler, f"-g {INCLUDE} {flags}")
    shared = f"-O2 -g {INCLUDE} -shared -fPIC -Wl,-z,defs"
    library = build("heap_pool_strict.c", "gcc", shared, "strict.so")
    touches = touched(memprof, record_touches(memprof, program, library))
    ended = {"freed", "unmapped", "outer_freed", "chunk_freed"}
    assert set(touches) == {*SITES, *ended}
    for label, samples in touches.items():
        sites = {sample["alloc_site"] for sample in samples}
        assert not sites & {*SITES.values()} if label in ended else sites == {SITES[label]}, label
    assert touches["outer_freed"][0]["unresolved"] == "inside_pool"
    names = "kind", "alloc_size", "data_path", "holder"
    for sample in touches["typed"]:
        assert [sample[name] for name in names] == [
            "heap",
            16384,
            "struct page.words[1024]",
            "kept",
        ]


@pytest.mark.parametrize("linking", ["", "-static -w"])
def test_the_header_does_nothing_without_memprof(build, linking):
    assert "global" in tool(build("heap_pool_header.c", "gcc", f"{INCLUDE} {linking}"))


@pytest.mark.parametrize(
    "command",
    [
        "gcc -std=c89 -Wdeclaration-after-statement -Wbad-function-cast",
        "clang -std=c89 -Weverything",
        "gcc -std=c89 -m32",
        "g++ -std=c++98 -Wold-style-cast -Wuseless-cast",
        "clang++ -std=c++20 -x c++ -Weverything",
    ],
)
def test_the_header_compiles_without_warnings(command):
    source = PROGRAMS / "heap_pool_strict.c"
    tool(*f"{command} {STRICT} {INCLUDE} -c -o /dev/null".split(), source)
