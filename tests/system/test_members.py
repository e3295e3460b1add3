"""Variables and members, against programs that say what they touched."""

import re
import subprocess

import pytest

from conftest import require, values

TYPES = {
    "world": "struct grid",
    "grid": "struct grid",
    "rows": "cell_t",
    "trail": "struct point",
    "history": "struct point",
    "corners": "struct point",
    "points": "struct point",
    "totals": "long",
    "first": "long",
    "second": "double",
    "argument": "struct big",
}
KINDS = {"world": "global", "rows": "global", "totals": "global", "history": "global"}

MATRIX = [
    (compiler, f"{level} {debug}")
    for compiler in ("gcc", "clang")
    for level, debug in [
        ("-O0", "-gdwarf-4"),
        ("-O0", "-gdwarf-5 -gsplit-dwarf"),
        ("-O1", "-g -fno-pie -no-pie"),
        ("-O2", "-gdwarf-4"),
        ("-O2", "-gdwarf-5"),
        ("-O2", "-g -gz -fno-omit-frame-pointer"),
        ("-O3", "-gdwarf-4 -gsplit-dwarf"),
    ]
] + [("gcc", "-O2 -g -flto"), ("clang", "-O2 -g -flto -fuse-ld=lld")]


def touches(memprof, program, *options):
    """For each line that the program prints: the function, the path and the fault's sample."""
    printed = memprof.record("--source", "faults", *options, program).stdout
    samples = memprof.samples()
    for line in printed.splitlines():
        address, function, path = line.split()
        index = next(i for i, s in enumerate(samples) if s["addr"] == address)
        yield function, path, samples[index]
        samples = samples[index + 1 :]


def assert_all_named(memprof, program):
    found = list(touches(memprof, program))
    assert len(found) == 17
    for function, path, sample in found:
        variable = re.match(r"\w+", path)[0]
        member = re.sub(r"\[\d+\]", "[]", path.partition(".")[2])
        expected = {
            "kind": "tls" if variable == "trail" else KINDS.get(variable, "stack"),
            "variable": variable,
            "data_function": None if function == "-" else function,
            "type": TYPES[variable],
            "member": member or None,
            "data_path": path,
            "type_method": "variable",
            "unresolved": None,
        }
        assert {field: sample[field] for field in expected} == expected


@pytest.mark.parametrize("compiler, flags", MATRIX)
def test_every_kind_of_variable_and_member(memprof, build, compiler, flags):
    assert_all_named(memprof, build("members.c", compiler, flags))


def test_debug_information_that_dwz_shares_between_programs(memprof, build, tmp_path):
    require("dwz")
    copies = [tmp_path / name for name in ("one", "two")]
    for copy, level in zip(copies, ("-O2", "-O1")):
        copy.write_bytes(build("members.c", "gcc", f"{level} -g").read_bytes())
        copy.chmod(0o755)
    subprocess.run(["dwz", "-m", tmp_path / "common.debug", *copies], check=True)
    assert_all_named(memprof, copies[0])


def test_the_innermost_frame_needs_no_stack_dump(memprof, build):
    found = touches(memprof, build("members.c"), "--call-graph", "none")
    paths = {path: sample["data_path"] for _, path, sample in found}
    assert paths["grid.cells[70].w[1].bytes"] == "grid.cells[70].w[1].bytes"
    assert paths["argument.values[1401]"] == "argument.values[1401]"
    # The owner's frame is not known, but the pointer's type is.
    assert paths["grid.cells[812].at.y"] == "struct grid.cells[812].at.y"


def test_typeoff_has_perfs_form(memprof, build):
    typeoffs = {path: s["typeoff"] for _, path, s in touches(memprof, build("members.c"))}
    assert typeoffs["rows[2][17].weight"] == "cell_t +0x18 (weight)"
    assert typeoffs["totals[1500]"] == "long +0x0"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_mcol_unoptimised_shows_members_and_locals(memprof, build, compiler):
    memprof.record("-F", 5000, build("mcol.c", compiler, "-O0 -g"), 1500)
    rows = memprof.rows("kind,variable,data_function,type,member", "--symbols", "mat_column")
    members = {(row["type"], row["member"]) for row in rows if row["variable"] == "aa"}
    assert members and members <= {("elem_t", "real"), ("elem_t", "img")}
    types = {"m": "elem_t *", "real": "long", "img": "long"}
    types |= dict.fromkeys(["nr", "nc", "n", "i", "j"], "int")
    types |= dict.fromkeys(["(saved rbp)", "(return address)"])
    on_stack = [row for row in rows if row["kind"] == "stack"]
    assert {row["data_function"] for row in on_stack} == {"mat_column"}
    assert set(values(on_stack, "variable", "type")) <= types.items()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_calls_name_saved_registers_and_return_addresses(memprof, build, compiler):
    memprof.record("--source", "faults", build("members_recursion.c", compiler))
    rows = memprof.rows("variable,unresolved", "--symbols", "descend", "--where", "kind=stack")
    names = {row["variable"]: row["unresolved"] for row in rows}
    assert names["(return address)"] is None
    assert any(re.fullmatch(r"\(saved r\w+\)", name or "") for name in names)


def test_a_program_without_debug_information_is_told_to_use_g_once(memprof, build):
    memprof.record("--source", "faults", build("mcol.c", "gcc", "-O2"), 1)
    assert memprof.run("report").stderr.count("with -g") == 1
    (row,) = memprof.rows("type,unresolved", "--where", "variable=aa")
    assert (row["type"], row["unresolved"]) == (None, "no_debug_info")


def test_the_heading_accounts_for_the_cost(memprof, build):
    memprof.record("--source", "faults", "--no-heap", build("mcol.c"), 1)
    document = memprof.report("--sort", "type,unresolved")
    (coverage,) = document["coverage"]
    rows = document["rows"]
    assert coverage["access_cost"] == document["events"][0]["cost"]
    assert coverage["type_cost"] == sum(row["cost"] for row in rows if row["type"])
    assert coverage["no_variable"] == sum(
        row["cost"] for row in rows if row["unresolved"] == "no_variable"
    )
    text = memprof.run("report", "--where", "variable=aa").stdout
    assert "100.0% has an object and 100.0% a type" in text and "Unresolved" not in text
