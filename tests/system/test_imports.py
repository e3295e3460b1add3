"""Processes of one recording may bind one import of one program to different libraries."""

WAYS = ("left", "right")


def tail_calls(stack):
    return [frame["symbol"] for frame in stack if frame["tail_call"]]


def test_tail_calls_are_those_of_each_process_own_library(memprof, build):
    flags = "-O2 -g -shared -fPIC -Wl,-soname,libway.so"
    libraries = [build("stack_imports.c", "gcc", f"{flags} -DWAY={w}", "libway.so") for w in WAYS]
    program = build("stack_imports.c", "gcc", f"-O2 -g {libraries[0]}")
    script = "; ".join(f"LD_LIBRARY_PATH={library.parent} {program}" for library in libraries)
    memprof.record("--source", "faults", "sh", "-c", script)

    touches = memprof.samples("--where", "symbol=touch", "--where", "kind=heap")
    assert [tail_calls(touch["stack"]) for touch in touches] == [
        [f"{way}_visit", "visit"] for way in WAYS
    ]
    assert [tail_calls(touch["alloc_stack"]) for touch in touches] == [
        [f"{way}_make", "make"] for way in WAYS
    ]
