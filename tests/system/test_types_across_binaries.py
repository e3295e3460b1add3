"""Types that another binary defines, or that both C and C++ code use."""

import pytest

LIBRARY = "-shared -fPIC -O2"


def types_read(memprof, build, compiler, flags, *inputs):
    linked = " ".join(map(str, inputs))
    program = build("types_library_user.cpp", compiler, f"{flags} -Wl,--no-as-needed {linked}")
    memprof.record("--source", "faults", "-c", 1, program)
    rows = memprof.rows("symbol,type,member", "--where", "symbol=read_*", "--where", "kind=heap")
    return {row["symbol"]: (row["type"], row["member"]) for row in rows}


def libraries(build, c_flags):
    return [
        build("types_library.c", "gcc", f"{LIBRARY} -g -DUNRELATED", "libunrelated.so"),
        build("types_library.c", "gcc", f"{LIBRARY} {c_flags}", "libring.so"),
        build("types_library.c", "g++", f"{LIBRARY} -g", "libledger.so"),
    ]


@pytest.mark.parametrize(
    "compiler, flags, c_flags",
    [
        ("g++", "-O2 -g", "-g"),
        ("clang++", "-O0 -g", "-gdwarf-4"),
        ("clang++", "-O2 -g -gsplit-dwarf", "-g -gsplit-dwarf"),
    ],
)
def test_types_are_taken_from_the_library_that_defines_them(
    memprof, build, compiler, flags, c_flags
):
    assert types_read(memprof, build, compiler, flags, *libraries(build, c_flags)) == {
        "read_ring": ("struct ring", "slots[]"),
        "read_ledger": ("Ledger", "totals[]"),
        "read_in_c": ("struct entry", "value"),
        "read_in_cpp": ("struct entry", "value"),
    }


def test_a_namesake_in_an_unrelated_library_is_not_taken(memprof, build):
    found = types_read(memprof, build, "g++", "-O2 -g", *libraries(build, "-g0"))
    assert found["read_ring"] == ("long", None)
    assert found["read_in_cpp"] == ("entry", "value")


def test_c_and_cpp_in_one_binary_share_a_name(memprof, build):
    in_c = build("types_library.c", "clang", "-O2 -g -fPIC -c", "ring.o")
    found = types_read(memprof, build, "g++", "-O2 -g", in_c, libraries(build, "-g")[-1])
    assert found["read_in_c"] == found["read_in_cpp"] == ("struct entry", "value")
