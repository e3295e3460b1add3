"""No filter matches nothing in silence: lists, units, impossible values and empty results."""

import json

import help_text
import pytest
from conftest import ROOT, Memprof
from elf_image import Image
from perf_data import L1_HIT, L3_HITM, MEMORY_FIELDS, PID, RAM_HIT, Event, Recording

SECOND = 10**9
FAR_AWAY = 0xFFFFFFFFFFFFFF01
ANOTHER_CORE = L1_HIT | 1 << 37 | 1 << 43
COMMS = ["a,b", "a", "long_program_na", "operator<<(a)"]
SCHEMA = json.loads((ROOT / "schemas/script.schema.json").read_text())["properties"]


@pytest.fixture(scope="module")
def four(tmp_path_factory, build):
    """Four loads, a tenth of a second apart, whose latencies are 1 to 4."""
    memprof = Memprof(tmp_path_factory.mktemp("filters"))
    mcol = Image(build("mcol.c", "gcc", "-O0 -g"))
    recording = Recording(Event(fields=MEMORY_FIELDS + " data_page_size"))
    mcol.map_into(recording)
    recording.mapping("[stack]", 0x7000000, 4096, protection=3)
    recording.mapping("[heap]", 0x8000000, 4096, protection=3)
    addresses = mcol.address("aa") + 1536, 0x7000000, 0x8000040, FAR_AWAY
    sources = L1_HIT, L3_HITM, RAM_HIT, ANOTHER_CORE
    for i, page in enumerate([4 << 10, 4 << 10, 2 << 20, 1 << 30]):
        recording.time = 2 * SECOND + i * SECOND // 10
        recording.comm(COMMS[i])
        values = dict(addr=addresses[i], data_src=sources[i], data_page_size=page, period=10**i)
        recording.sample(ip=mcol.address("mat_column"), latency=i + 1, **values)
    recording.save(memprof)
    return memprof


def kept(memprof, *options):
    return "".join(memprof.run("script", "-F", "latency", *options).stdout.split())


@pytest.mark.parametrize(
    "condition, expected",
    [
        ("kind=heap,stack", "23"),
        ("KIND = Heap, g*", "13"),
        ("kind!=heap,stack", "14"),
        ("level=L1,RAM", "134"),
        ("level=Remote core, same node L1 hit", "4"),
        ("snoop=hitm,peer", "2"),
        ("data_page_size=4K", "12"),
        ("data_page_size=2mb,1GiB", "34"),
        ("data_page_size!=4 KiB,0X200000", "4"),
        ("data_page_size>=2M", "34"),
        ("data_page_size<0.5g", "123"),
        ("data_page_size=4*,1G", "124"),
        ("data_offset=1.5K", "1"),
        ("data_offset>1535B", "1"),
        ("period=1k,10", "24"),
        ("latency=1,0x3 cycles", "13"),
        ("latency=1ns", ""),
        ("time=0.3s,100ms", "24"),
        ("time<=100000us", "12"),
        (f"addr={FAR_AWAY:#X}", "4"),
        (f"addr={FAR_AWAY - 1}", ""),
        (f"addr>{FAR_AWAY - 1:#x}", "4"),
        ("addr=0x7000000,0x80000??", "23"),
        ("data_symbol=0x7000000,aa+0x600", "12"),
        ("variable=aa,null", "1234"),
        ("data_object=[heap],[stack]", "23"),
        ("dso=/any/where/mcol", "1234"),
        ("comm=a,b", "12"),
        ("comm=a\\,b", "1"),
        ("comm=f[x,a,y]", ""),
        ("comm=*,*", "1"),
        ("comm=long_program_name", "3"),
        ("comm=operator<<(a),a", "24"),
        ("event=cpu/mem-loads,ldlat=30/P", "1234"),
        ("event=*,ldlat=31*", ""),
    ],
)
def test_lists_and_units(four, condition, expected):
    assert kept(four, "--where", condition) == expected


def test_list_options(four):
    assert kept(four, "--comms", "operator<<(a),long_program_name") == "34"
    assert kept(four, "--pid", f"1,{PID:#x}") == "1234"


@pytest.mark.parametrize(
    "option, said",
    [
        ("--where=kind=heap,stak", "never 'stak'; its values are unknown, none, global, tls"),
        ("--where=kind!=x*", "never 'x*'"),
        ("--where=kind=,", "names no kind"),
        ("--where=level=L9", "L3 or RAM hit"),
        ("--where=snoop=dirty", "HitM"),
        ("--where=tlb=TLB miss", "L2 miss"),
        ("--where=locked=true", "Yes, No"),
        ("--where=blocked=no", "Data, Addr"),
        ("--where=alloc_size=8X", "number of bytes"),
        ("--where=alloc_size=8M*", "number of bytes"),
        ("--where=alloc_size=-8", "number of bytes"),
        ("--where=alloc_size=0.3K", "whole"),
        ("--where=alloc_size>1,2", "number of bytes"),
        ("--where=alloc_size<1e30", "number of bytes"),
        ("--where=time>0.5", "1.5s"),
        ("--where=addr=4011e5", "0x"),
        ("--where=addr=7f*", "0x"),
        ("--where=cacheline=0x8000041", "is 0x8000040"),
        ("--where=data_page_size=4000", "powers of two"),
        ("--where=latency=5-20", "no bucket"),
        ("--where=latency=1e400-2", "number"),
        ("--dsos=/usr/lib/*", "directory"),
        ("--pid=", "names no pid"),
        ("--symbols=", "names no symbol"),
    ],
)
def test_an_impossible_value_is_refused(four, option, said):
    done = four.run("report", option, status=2)
    assert said in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_every_field_of_keywords_or_numbers_refuses_other_text(four):
    for field in help_text.fields(four):
        schema = SCHEMA[field]
        if "enum" in schema:
            said = four.run("script", "--where", f"{field}=zz", status=2).stderr
            values = [value for value in schema["enum"] if value]
            assert sorted(said.strip().split("its values are ")[1].split(", ")) == sorted(values)
            four.run("script", "--where", f"{field}={','.join(values).upper()}")
        elif "pattern" in schema or not ("string" in schema["type"] or "object" in schema["type"]):
            assert "number" in four.run("script", "--where", f"{field}=zz", status=2).stderr


@pytest.mark.parametrize(
    "options, said",
    [
        ("--time 5,", "the last is at 0.300 s"),
        ("-t store", "No sample is known to be a store"),
        ("--pid 1 --pid 2", "No sample has pid=1,2."),
        ("-S mat_colum", "Did you mean 'mat_column'?"),
        ("-d libc.so.6", "The samples have 'mcol'."),
        ("--where symbol=mat*,main", "a comma stands for itself"),
        ("--where kind=heap --where kind=stack", "that the other filters keep has kind=stack"),
        ("--where alloc_size>1K", "alloc_size is null in every sample"),
    ],
)
def test_an_empty_result_is_explained(four, options, said):
    text = four.run("report", *options.split())
    assert said in text.stdout and said not in text.stderr
    assert said in four.run("diff", "perf.data", "perf.data", *options.split()).stdout
    for command in "script", "report --json", "export -o a.html":
        assert four.run(*command.split(), *options.split()).stderr.count(said) == 1


def test_a_filter_that_keeps_something_says_nothing(four):
    assert "filters" not in four.run("script", "--where", "kind=heap,tls").stderr
