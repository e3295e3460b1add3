"""Types that have to be inferred: those of heap blocks, and of memory reached through pointers."""

import re
import subprocess

import pytest

from conftest import BUILD, PROGRAMS, require

COMPILERS = ["gcc", "clang"]
KEYS = "kind,alloc_site,type,member,type_method"


def site(source, name):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if re.search(rf"site: {name}\b", line)]
    return f"{source}:{number}"


def accesses(memprof, symbol, *options):
    rows = memprof.rows(KEYS, "--where", f"symbol={symbol}", *options)
    return [row for row in rows if row["kind"] not in ("none", "stack")]


def share(rows, is_right):
    total = sum(row["samples"] for row in rows)
    assert total >= 20, rows
    return sum(row["samples"] for row in rows if is_right(row)) / total


def names(row):
    return row["alloc_site"], row["type"], row["member"]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "case, type_name, member", [("orders", "struct order", "qty"), ("chase", "struct node", "next")]
)
def test_c_structs(memprof, build, compiler, level, case, type_name, member):
    memprof.record("-F", 5000, build("types_orders.c", compiler, f"{level} -g"), case)
    rows = accesses(memprof, case)
    assert share(rows, lambda row: (row["type"], row["member"]) == (type_name, member)) >= 0.9
    sites = {row["alloc_site"] for row in rows}
    assert sites <= {site("types_orders.c", case), None}
    if level == "-O2":
        assert share(rows, lambda row: row["alloc_site"]) >= 0.9


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_reused_block_read_through_void(memprof, build, compiler):
    printed = memprof.record("-F", 5000, build("types_orders.c", compiler), "reuse").stdout
    assert len(set(printed.split())) == 1, "the address was not reused"
    rows = accesses(memprof, "opaque")
    particles = (site("types_orders.c", "particles"), "struct particle", "charge")
    accounts = (site("types_orders.c", "accounts"), "struct account", "balance")
    assert share(rows, lambda row: names(row) in (particles, accounts)) >= 0.9
    assert {particles, accounts} <= {names(row) for row in rows}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_containers_with_nodes_of_one_size(memprof, build, compiler):
    source = "types_containers.cpp"
    memprof.record("-F", 5000, build(source, compiler, "-O2 -g -std=c++17"))
    expected = {
        site(source, "quotes"): r"std::_Rb_tree_node<.*Quote",
        site(source, "positions"): r"std::__detail::_Hash_node(<.*Position|_base \*)",
        site(source, "trade"): r"Trade$",
        site(source, "trades"): r"std::unique_ptr<Trade",
    }
    rows = accesses(memprof, "scan*")

    def is_right(row):
        pattern = expected.get(row["alloc_site"])
        return pattern and re.match(pattern, row["type"] or "")

    assert share(rows, is_right) >= 0.9
    assert (site(source, "trade"), "Trade", "volume") in {names(row) for row in rows}
    assert "_Rb_tree_node<" in memprof.run("report").stdout


def test_rust_vector_and_btree(memprof, build):
    source = "types_collections.rs"
    memprof.record("-F", 5000, build(source, "rustc", "-O -g"))
    bodies = (site(source, "bodies"), "types_collections::Body", "mass")
    assert share(accesses(memprof, "*weigh*"), lambda row: names(row) == bodies) >= 0.9

    # Some compilers do not inline the search.
    rows = accesses(memprof, "*look_up*") + accesses(memprof, "*search_tree*")
    assert share(rows, lambda row: "Node<u64, u32>" in (row["type"] or "")) >= 0.9
    # The value's load overwrites its own base, so nothing shows which block it read.
    with_address = [row for row in rows if row["kind"] != "unknown"]
    assert share(with_address, lambda row: row["alloc_site"] == site(source, "ages")) >= 0.95


def test_a_recording_from_perf_gets_types_without_blocks(memprof, build):
    require("perf")
    record = "perf record -q -N -e cpu-clock:u -F 5000 --user-regs -o perf.data".split()
    subprocess.run([*record, build("types_orders.c")], cwd=memprof.directory, check=True)
    rows = accesses(memprof, "orders")
    assert share(rows, lambda row: names(row) == (None, "struct order", "qty")) >= 0.9


def test_python_has_types_and_they_are_right(memprof):
    require("python3.11-dbg")
    memprof.record("-F", 5000, "python3.11-dbg", PROGRAMS / "types_dicts.py", 40)
    rows = accesses(memprof, "*", "--dsos", "python3.11d")
    assert share(rows, lambda row: row["type"]) >= 0.85

    blind = [BUILD / "tests" / "accuracy" / "blind_types", "memprof.data"]
    done = subprocess.run(
        blind, cwd=memprof.directory, env=memprof.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    scores = [list(map(int, line.split()[1:])) for line in done.stdout.splitlines()]
    named, right = (sum(score[column] for score in scores) for column in (1, 2))
    assert named >= 100 and right >= 0.97 * named, done.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_blocks_have_the_type_that_they_were_given_and_no_other(memprof, build, compiler, level):
    program = build("types_blocks.c", compiler, f"{level} -g")
    printed = memprof.record("--source", "faults", program).stdout
    samples = memprof.samples("--where", "symbol=touch*", "--where", "kind=heap")
    assert [f"{s['addr']} {s['data_path'] or '-'}" for s in samples] == printed.splitlines()


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_deque_nodes_virtual_bases_and_a_second_array_in_a_block(memprof, build, compiler):
    printed = memprof.record("--source", "faults", build("types_classes.cpp", compiler)).stdout
    samples = memprof.samples("--where", "symbol=touch_*", "--where", "kind=heap")
    found = [f"{s['addr']}\t{s['type']}\t{s['member'] or '-'}" for s in samples]
    assert found == printed.splitlines() and len(found) == 3


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_variables_whose_address_is_in_memory_that_is_not_sampled(memprof, build, level):
    memprof.record("--source", "faults", build("types_indirect.c", "gcc", f"{level} -g -fopenmp"))

    def last_store(symbol):
        sample = memprof.samples("--where", f"symbol={symbol}", "-t", "store")[-1]
        return sample["kind"], sample["type"], sample["data_path"]

    assert last_store("shared._omp_fn*") == ("stack", "struct cell", "cells[].value")
    assert memprof.samples("--where", "data_path=cells[[]].value")[0]["data_function"] == "shared"
    if level == "-O0":
        assert last_store("variable_length") == ("stack", "struct cell", "cells[].key")
