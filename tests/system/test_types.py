"""Types that have to be inferred: those of heap blocks, and of memory reached through pointers."""

import re
import subprocess

import pytest

from conftest import BUILD, PROGRAMS, needs_x86_64, require, values
from elf_image import Image
from perf_data import Recording, timer_event

COMPILERS = ["gcc", "clang"]
KEYS = "kind,alloc_site,type,member,addr_method"

pytestmark = pytest.mark.system_debug_files


def site(source, name):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if re.search(rf"site: {name}\b", line)]
    return f"{source}:{number}"


def accesses(memprof, symbol, *options):
    rows = memprof.rows(KEYS, "--where", f"symbol={symbol}", *options)
    return [row for row in rows if row["kind"] not in ("none", "stack")]


def names(rows):
    """Which rows there are. How the samples are spread over them depends on the CPU."""
    return set(values(rows, "alloc_site", "type", "member"))


def assert_named(rows, *expected):
    """Every row has one of the sites, and that site's patterns for its type and member."""

    def fits(row, site, type_pattern, member_pattern):
        if not re.fullmatch(type_pattern, row["type"] or ""):
            return False
        # Such an address is a guess, and so are the block and the member that it leads to.
        if row["addr_method"] == "inferred":
            return True
        has_site = row["alloc_site"] == (site if row["addr_method"] else None)
        return has_site and re.fullmatch(member_pattern, row["member"] or "")

    assert rows
    wrong = [row for row in rows if not any(fits(row, *each) for each in expected)]
    assert not wrong, values(wrong, *KEYS.split(","))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "case, type_name, member, after_the_loop",
    [("orders", "struct order", "qty", None), ("chase", "struct node", "next", "key")],
)
def test_c_structs(memprof, build, compiler, level, case, type_name, member, after_the_loop):
    memprof.record("-F", 5000, build("types_orders.c", compiler, f"{level} -g"), case)
    rows, block = accesses(memprof, case), site("types_orders.c", case)
    assert_named(rows, (block, type_name, "|".join(filter(None, [member, after_the_loop]))))
    sites = {row["alloc_site"] for row in rows if row["member"] == member}
    assert sites
    if level == "-O2":
        assert sites == {block}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_reused_block_read_through_void(memprof, build, compiler):
    printed = memprof.record("-F", 5000, build("types_orders.c", compiler), "reuse").stdout
    assert len(set(printed.split())) == 1, "the address was not reused"
    assert names(accesses(memprof, "opaque")) == {
        (site("types_orders.c", "particles"), "struct particle", "charge"),
        (site("types_orders.c", "accounts"), "struct account", "balance"),
    }


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_containers_with_nodes_of_one_size(memprof, build, compiler):
    source = "types_containers.cpp"
    memprof.record("-F", 10000, build(source, compiler, "-O2 -g -std=c++17"), 8)
    quotes, positions, trade, trades = (
        site(source, name) for name in ("quotes", "positions", "trade", "trades")
    )
    rows = accesses(memprof, "scan*")
    if compiler == "clang++":
        # Version 19 picks a child by an index. At a leaf that leaves no address and no type.
        rows = [row for row in rows if row["addr_method"] or row["type"]]
    assert_named(
        rows,
        (quotes, r"std::_Rb_tree_node<.*Quote.*", r"_M_(left|right|storage\.(first|second\.bid))"),
        (positions, r"std::__detail::_Hash_node<.*Position.*", r"_M_(nxt|storage\.first)"),
        (positions, r"std::__detail::_Hash_node<.*Position.*", r"_M_storage\.second\.profit"),
        (positions, "std::__detail::_Hash_node_base", "_M_nxt"),
        # The buckets. As everywhere, a type has the name of the typedef that it was declared by.
        (positions, r"(.*::)?(__node_base_ptr|(__node_base|_Hash_node_base) \*)", ""),
        (trade, "Trade", "volume"),
        (trades, r"std::unique_ptr<Trade,.*", r"_M_t\..*"),
    )
    assert {row["alloc_site"] for row in rows if row["member"]} >= {quotes, positions, trade}
    assert "_Rb_tree_node<" in memprof.run("report").stdout


def test_rust_vector_and_btree(memprof, build):
    source = "types_collections.rs"
    memprof.record("-F", 5000, build(source, "rustc", "-O -g"))
    bodies, ages = site(source, "bodies"), site(source, "ages")
    assert names(accesses(memprof, "*weigh*")) == {(bodies, "types_collections::Body", "mass")}

    # Some compilers do not inline the search.
    rows = accesses(memprof, "*look_up*") + accesses(memprof, "*search_tree*")
    members = r"(data\.)?(len|keys\[]|vals\[])|edges\[]"
    assert_named(rows, (ages, r".*::(Leaf|Internal)Node<u64, u32>", members))
    assert ages in {row["alloc_site"] for row in rows}


def test_a_recording_from_perf_gets_types_without_blocks(memprof, perf, build):
    options = "-q -N --no-bpf-event -e cpu-clock:u -F 5000 --user-regs -o perf.data".split()
    perf("record", *options, build("types_orders.c"))
    assert names(accesses(memprof, "orders")) == {(None, "struct order", "qty")}


@needs_x86_64
def test_python_has_types_and_they_are_right(memprof):
    """The figures of doc/types.md. They come from a timer's samples, so the margins are wide."""
    require("python3-dbg")
    memprof.record("-F", 10000, "python3-dbg", PROGRAMS / "types_dicts.py", 20)
    rows = accesses(memprof, "*", "--dsos", "python3.*d")
    typed = sum(row["samples"] for row in rows if row["type"])
    assert typed >= 0.9 * sum(row["samples"] for row in rows) > 0

    blind = [BUILD / "tests" / "accuracy" / "blind_types", "memprof.data"]
    done = subprocess.run(
        blind, cwd=memprof.directory, env=memprof.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    lines = map(str.split, done.stdout.splitlines())
    scores = {method: (int(named), int(right)) for method, _, named, right in lines}
    scores["both"] = tuple(map(sum, zip(*scores.values())))
    for method, floor in ("dataflow", 0.97), ("pointer", 0.95), ("both", 0.97):
        named, right = scores[method]
        assert named >= 100 and right >= floor * named, (method, done.stderr)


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


def assert_faults_as_printed(memprof, program, *options):
    """The program prints each address that it touches, with the type and member to expect."""
    printed = memprof.record("--source", "faults", *options, program).stdout.splitlines()
    addresses = {line.split("\t")[0] for line in printed}
    samples = memprof.samples("--where", "symbol=*touch_*")
    found = [
        f"{s['addr']}\t{(s['type'] or '-').replace('long int', 'long')}\t{s['member'] or '-'}"
        for s in samples
        if s["addr"] in addresses
    ]
    assert found == printed and found


@pytest.mark.parametrize("compiler, level", [("g++", "-O2"), ("clang++", "-O0")])
def test_the_first_object_of_an_arena_or_buffer_is_not_stretched(memprof, build, compiler, level):
    assert_faults_as_printed(memprof, build("types_arenas.cpp", compiler, f"{level} -g -std=c++17"))


@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0")])
def test_a_block_with_several_types(memprof, build, compiler, level):
    assert_faults_as_printed(memprof, build("types_casts.c", compiler, f"{level} -g"))


@needs_x86_64
def test_an_index_among_members_makes_no_array_of_another(memprof, build):
    image = Image(build("types_children.c", "gcc", "-O2 -g -shared"))
    recording = Recording(timer_event())
    image.map_into(recording)
    for ip, text in image.instructions("child_of"):
        if re.match(r"mov \w*\(%r(?!ip)", text):
            recording.timer_samples(1, ip, is_lost=True)
    samples = memprof.samples("-i", recording.save(memprof))
    assert values(samples, "type", "member") == [(None, None), ("struct node", "key")]


@pytest.mark.parametrize("compiler, level", [("g++", "-O2"), ("clang++", "-O0")])
def test_arrays_from_new_with_and_without_a_cookie(memprof, build, compiler, level):
    program = build("types_array_new.cpp", compiler, f"{level} -g -std=c++17")
    assert_faults_as_printed(memprof, program)


@pytest.mark.parametrize("flags", ["", "-DOWN_NEW"])
def test_an_allocator_with_a_pool_does_not_type_its_chunks(memprof, build, flags):
    assert_faults_as_printed(memprof, build("types_allocators.cpp", "g++", f"-O2 -g {flags}"))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_captured_reference_has_its_own_type(memprof, build, level):
    program = build("types_captures.cpp", "g++", f"{level} -g -fopenmp -fno-stack-clash-protection")
    assert_faults_as_printed(memprof, program, "--no-heap")
    [local] = memprof.samples("--where", "variable=scratch")
    assert local["data_function"] == "touch_in_region"
