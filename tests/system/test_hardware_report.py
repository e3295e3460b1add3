"""The cost report on PEBS and IBS samples that the tests write out."""

import random
import re

import pytest
from conftest import values
from elf_image import Image
from perf_data import (
    CONTEXT_USER,
    EXACT_IP,
    L1_HIT,
    L3_HITM,
    LOAD_ONLY,
    MEMORY_FIELDS,
    NOTHING_KNOWN,
    RAM_HIT,
    READ,
    RUNNING_ENTRY,
    STORE_L1_MISS,
    USER,
    WRITE,
    Event,
    Recording,
)

LOADS, STORES = "cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"
STACK = 0x7FFC00000000


@pytest.fixture
def mcol(build):
    return Image(build("mcol.c", "gcc", "-O0 -g"))


def perf_mem_recording(mcol):
    recording = Recording(Event("cpu/mem-loads-aux/", 0x8203), Event(), Event(STORES, 0x82D0))
    mcol.map_into(recording)
    code, aa = mcol.address("mat_column"), mcol.address("aa")
    recording.sample(0, ip=code)
    for period, latency, source in (10, 300, RAM_HIT), (20, 40, L1_HIT), (5, 40, L3_HITM):
        recording.sample(1, ip=code, addr=aa, period=period, latency=latency, data_src=source)
    recording.sample(2, ip=code, addr=aa + 16, period=7, latency=99, data_src=STORE_L1_MISS)
    return recording


@pytest.fixture
def perf_mem(memprof, mcol):
    perf_mem_recording(mcol).save(memprof)
    return memprof


def test_each_event_has_its_own_cost_and_the_helper_has_none(perf_mem):
    report = perf_mem.report()
    assert values(report["events"], "name", "cost_unit", "samples", "cost") == [
        (LOADS, "cycles", 3, 4000),
        (STORES, "events", 1, 7),
    ]
    assert values(report["rows"], "event", "data", "share", "mean_latency", "main_level") == [
        (LOADS, "aa", 1, pytest.approx(380 / 3), "RAM hit"),
        (STORES, "aa", 1, None, "L1 miss"),
    ]


def test_default_table(perf_mem):
    loads, stores = perf_mem.run("report").stdout.split("\n\n")
    assert loads.startswith(f"# {LOADS}: 3 samples, 4,000 weight units.")
    assert "# Cost by level: RAM hit 75.0%, L1 hit 20.0%, L3 hit 5.0%\n" in loads
    assert "# Cost by snoop: Hit 75.0%, None 20.0%, HitM 5.0%\n" in loads
    assert "# Cost by TLB: L2 miss 75.0%, L1 or L2 hit 25.0%\n" in loads
    assert re.search(r"100\.0% +4000 +aa .*\n.* mat_column +real +126\.7 +RAM hit +3$", loads)
    assert "Mean Lat" not in stores and "snoop" not in stores and "L1 miss" in stores


def test_sorting_by_what_the_hardware_measured(perf_mem):
    rows = perf_mem.rows("symbol,data_symbol,latency", "-t", "load")
    assert values(rows, "data_symbol", "latency", "samples", "cost") == [
        ("aa+0x0", 300, 1, 3000),
        ("aa+0x0", 40, 2, 1000),
    ]
    assert values(perf_mem.rows("mem,snoop,tlb", "-t", "load"), "level", "snoop", "tlb") == [
        ("RAM hit", "Hit", "L2 miss"),
        ("L1 hit", "None", "L1 or L2 hit"),
        ("L3 hit", "HitM", "L1 or L2 hit"),
    ]
    rows = perf_mem.rows("symbol", "-F", "+main_level", "-t", "store")
    assert values(rows, "event", "main_level") == [(STORES, "L1 miss")]


def test_bare_weight_and_total_period(perf_mem):
    rows = perf_mem.rows("symbol", "--cost", "weight", "--show-total-period")
    assert values(rows, "cost", "total_period") == [(380, 35), (1, 7)]


def test_recordings_merge_by_name_wherever_the_program_was(perf_mem, mcol):
    mcol.bias += 1 << 30
    perf_mem_recording(mcol).save(perf_mem, "other.data", "pipe")
    report = perf_mem.report("-i", "perf.data", "-i", "other.data")
    assert values(report["recordings"], "name", "samples") == [("perf.data", 4), ("other.data", 4)]
    assert values(report["rows"], "event", "data", "cost") == [
        (LOADS, "aa", 8000),
        (STORES, "aa", 14),
    ]


def test_costs_in_different_units_are_not_merged(memprof):
    for name, latency in ("old", 0), ("new", 20):
        recording = Recording(Event(STORES, 0x2CD))
        recording.sample(addr=0x7000, latency=latency, data_src=STORE_L1_MISS)
        recording.save(memprof, name)
    events = memprof.report("-i", "old", "-i", "new", "-i", "new", "-i", "old")["events"]
    assert values(events, "cost_unit", "cost") == [("events", 2000), ("cycles", 40000)]


def test_an_event_that_starts_late_is_judged_by_its_own_samples(memprof):
    recording = Recording(Event(), Event(STORES, 0x2CD))
    for n in range(5000):
        recording.sample(addr=0x7000, latency=30)
        recording.end_round()
    recording.sample(1, addr=0x7000, data_src=STORE_L1_MISS)
    recording.save(memprof)
    assert values(memprof.report()["events"][1:], "cost_unit", "cost") == [("events", 1000)]


def test_a_hybrids_small_cores_store_although_the_kernel_says_load(memprof):
    events = [
        Event("cpu_core/mem-loads/P"),
        Event("cpu_atom/mem-loads/P", 0x5D0, 10),
        Event("cpu_atom/mem-stores/P", 0x6D0, 10),
    ]
    recording = Recording(*events, pmus={4: "cpu_core", 10: "cpu_atom"})
    for event in range(3):
        recording.sample(event, addr=0x7000, latency=30)
    recording.save(memprof)
    assert values(memprof.samples(), "event", "op", "latency") == [
        (event.name, op, 30) for event, op in zip(events, ["load", "load", "store"])
    ]


def test_l3_misses_are_counted_and_have_a_level(memprof):
    recording = Recording(Event("r20d1:upp", 0x20D1))
    recording.sample(addr=0x7000, latency=5, data_src=LOAD_ONLY)
    recording.save(memprof)
    assert values(memprof.samples(), "level", "latency", "cost") == [("L3 miss", None, 1000)]


@pytest.mark.parametrize("cpuid, level", [("6,85,4", "L3 miss"), ("18,1,0", None)])
def test_the_code_of_an_l3_miss_means_another_thing_in_later_families(memprof, cpuid, level):
    recording = Recording(Event("r20d1:pp", 0x20D1))
    recording.cpuid = f"GenuineIntel,{cpuid}"
    recording.sample(addr=0x7000, data_src=LOAD_ONLY)
    recording.save(memprof)
    assert values(memprof.samples(), "level") == [(level,)]


@pytest.mark.parametrize("model, latency", [(0x6A, None), (0x8F, 77)])
def test_ice_lake_has_no_latency_of_the_instruction(memprof, model, latency):
    recording = Recording()
    recording.cpuid = f"GenuineIntel,6,{model},6"
    recording.sample(addr=0x7000, latency=77 << 32 | 40)
    recording.save(memprof)
    assert values(memprof.samples(), "latency", "ins_lat") == [(40, latency)]


def test_level_number_seven_is_l0(memprof):
    recording = Recording()
    recording.sample(addr=0x7000, latency=4, data_src=L1_HIT & ~(15 << 33) | 7 << 33)
    recording.save(memprof)
    assert values(memprof.samples(), "level") == [("L0 hit",)]


@pytest.mark.parametrize(
    "event, only_ranks",
    [
        (Event(), True),
        (Event("ibs_op//", 0, 11, precise=0), True),
        (Event("ibs_op/cnt_ctl=1/", 1 << 19, 11, precise=0), False),
    ],
)
def test_cost_is_called_cycles_only_where_it_is_a_total(memprof, event, only_ranks):
    recording = Recording(event, pmus={11: "ibs_op"})
    recording.sample(addr=0x7000, latency=40)
    recording.save(memprof)
    assert values(memprof.report()["events"], "cost", "cost_only_ranks") == [(40_000, only_ranks)]
    text = memprof.run("report").stdout
    assert ("40,000 cycles" in text, "no total of cycles" in text) == (not only_ranks, only_ranks)


def test_an_event_that_took_turns_has_its_cost_scaled(memprof):
    recording = Recording(Event(), Event(STORES, 0x82D0))
    recording.sample(0, addr=0x7000, latency=40)
    recording.sample(1, addr=0x7000, data_src=STORE_L1_MISS)
    recording.save(memprof)
    assert values(memprof.report()["events"], "cost", "running") == [(40_000, None), (1000, None)]
    recording.trailer[RUNNING_ENTRY] = recording.pack("III", 2, 10**6, 250_000)
    recording.save(memprof)
    assert values(memprof.report()["events"], "cost", "running") == [(40_000, 1), (4000, 0.25)]


def test_stores_of_ibs_have_a_cost_though_no_latency(memprof):
    recording = Recording(Event("ibs_op/cnt_ctl=1/", 1 << 19, 11, precise=0), pmus={11: "ibs_op"})
    recording.sample(addr=0x7000, data_src=STORE_L1_MISS)
    recording.save(memprof)
    assert values(memprof.samples(), "op", "latency", "cost") == [("store", None, 1000)]


def test_ibs_tags_operations_that_touch_no_memory(memprof, mcol):
    recording = Recording(Event("ibs_op//", 0, 11, precise=0), pmus={11: "ibs_op"})
    mcol.map_into(recording)
    code, aa = mcol.address("mat_column"), mcol.address("aa")
    recording.sample(ip=code, data_src=NOTHING_KNOWN)
    recording.sample(ip=code, addr=aa, data_src=L1_HIT)
    recording.sample(ip=code, addr=aa, data_src=RAM_HIT, latency=400)
    recording.save(memprof)
    assert values(memprof.report()["events"], "source", "cost") == [("ibs", 400_000)]
    assert values(memprof.samples(), "kind", "latency") == [
        ("none", None),
        ("global", None),
        ("global", 400),
    ]


def find(instructions, pattern):
    return next(at for at, text in instructions if re.fullmatch(pattern, text))


@pytest.mark.parametrize("precise", [1, 2])
def test_registers_from_after_the_access(memprof, mcol, precise):
    """The load has replaced its address register, and each stack operation has moved sp."""
    fields = f"{MEMORY_FIELDS} callchain regs_user stack_user regs_intr"
    options = {"fields": fields, "precise": precise}
    recording = Recording(Event(**options), Event(STORES, 0x2CD, **options))
    mcol.map_into(recording)
    recording.mapping("[stack]", STACK, 0x21000, 0, READ | WRITE)
    code, main = mcol.instructions("mat_column"), mcol.instructions("main")
    following = {at: after for (at, _), (after, _) in zip(code + main, (code + main)[1:])}
    return_address, frame = following[find(main, "call .*<mat_column>")], STACK + 0x1000
    main_frame, element = frame + 0x40, mcol.address("aa") + 0x1010
    stack = recording.words(main_frame, return_address, *[0] * 16)
    sources = {"di": mcol.address("aa"), "dx": 0x1010}
    accesses = [
        (r"mov \(%rax\),%rax", element, {"ax": mcol.address("main"), "bp": frame, **sources}, 0),
        (r"push %rbp", frame, {"bp": main_frame}, 0),
        (r"pop %rbp", frame, {"bp": main_frame}, 8),
    ]
    for pattern, address, after, popped in accesses:
        ip = following[find(code, pattern)] if precise == 1 else find(code, pattern)
        registers = recording.registers({"ip": ip, "sp": frame + popped, **after})
        recording.sample(
            event=pattern.startswith("push"),
            misc=USER if precise == 1 else USER | EXACT_IP,
            ip=ip,
            addr=address,
            latency=30,
            callchain=recording.words(0),
            regs_user=registers,
            regs_intr=registers,
            stack_user=recording.stack(stack[popped:]),
        )
    recording.save(memprof)
    samples = memprof.samples()
    assert values(samples, "ip", "addr", "addr_method") == [
        (hex(find(code, pattern)), hex(address), "exact") for pattern, address, *_ in accesses
    ]
    assert values(samples, "kind") == [("global",), ("stack",), ("stack",)]
    assert values(samples[:1], "data_symbol", "op", "width") == [("aa+0x1010", "load", 8)]
    for sample in samples:
        assert values(sample["stack"][:2], "symbol") == [("mat_column",), ("main",)]


@pytest.mark.parametrize(
    "interrupted, is_named", [("mat_column", True), ("main", False), (None, False)]
)
def test_a_local_needs_the_pc_that_goes_with_the_stack_pointer(
    memprof, mcol, interrupted, is_named
):
    """IBS gives the tagged operation's pc, with the other registers of the later interrupt."""
    fields = f"{MEMORY_FIELDS} callchain regs_user stack_user"
    recording = Recording(Event("ibs_op//", 0, 11, fields, precise=0), pmus={11: "ibs_op"})
    mcol.map_into(recording)
    recording.mapping("[stack]", STACK, 0x21000, 0, READ | WRITE)
    ip, text = next(
        each for each in mcol.instructions("mat_column") if re.match(r"add[lq] +\$0x1,-", each[1])
    )
    frame = STACK + 0x1000
    chain = [CONTEXT_USER, mcol.instructions(interrupted)[5][0]] if interrupted else []
    recording.sample(
        ip=ip,
        addr=frame - int(re.search(r"-(0x\w+)", text)[1], 16),
        callchain=recording.words(len(chain), *chain),
        regs_user=recording.registers({"ip": ip, "sp": frame, "bp": frame}),
        stack_user=recording.stack(bytes(64)),
    )
    recording.save(memprof)
    (sample,) = memprof.samples()
    assert (sample["kind"], sample["variable"] is not None) == ("stack", is_named)


@pytest.mark.parametrize(
    "sampled, symbols", [("mat_column", ["mat_column", "main"]), ("main", ["main"])]
)
def test_a_stack_from_the_later_interrupt_is_not_that_of_the_access(
    memprof, mcol, sampled, symbols
):
    """Without REGS_INTR, Skylake gives the access's pc with the stack of whatever ran next."""
    recording = Recording(Event(fields=f"{MEMORY_FIELDS} callchain regs_user stack_user"))
    mcol.map_into(recording)
    recording.mapping("[stack]", STACK, 0x21000, 0, READ | WRITE)
    main = mcol.instructions("main")
    return_address = next(at for at, _ in main if at > find(main, "call .*<mat_column>"))
    ip, frame = find(mcol.instructions(sampled), r"mov .*\(%rbp\).*"), STACK + 0x1000
    recording.sample(
        ip=ip,
        addr=mcol.address("aa"),
        callchain=recording.words(0),
        regs_user=recording.registers({"ip": ip, "sp": frame, "bp": frame}),
        stack_user=recording.stack(recording.words(frame + 0x40, return_address, *[0] * 16)),
    )
    recording.save(memprof)
    (sample,) = memprof.samples()
    assert [each["symbol"] for each in sample["stack"]] == symbols
    assert (sample["stack_status"] == "unreliable") == (sampled == "main")


def test_rows_are_the_sums_of_their_samples_under_any_keys(memprof, mcol):
    chance = random.Random(1)
    recording = Recording(Event(), Event(STORES, 0x82D0))
    mcol.map_into(recording)
    for _ in range(500):
        recording.sample(
            chance.randrange(2),
            ip=chance.choice([mcol.address("mat_column"), mcol.address("main"), 0x1000]),
            addr=chance.choice([mcol.address("aa") + 8 * chance.randrange(20), 0, 0x7000]),
            period=chance.randrange(1, 1 << 30),
            latency=chance.randrange(1, 20),
            data_src=chance.choice([L1_HIT, L3_HITM, RAM_HIT, LOAD_ONLY]),
        )
    recording.save(memprof)
    samples = memprof.samples()
    fields = sorted(samples[0].keys() - {"schema", "cost", "stack", "alloc_stack", "event"})
    for _ in range(25):
        keys = ["event", *chance.sample(fields, chance.randint(1, 5))]
        expected = {}
        for key, sample in zip(values(samples, *keys), samples):
            count, cost = expected.get(key, (0, 0))
            expected[key] = count + 1, cost + sample["cost"]
        rows = memprof.rows(",".join(keys))
        assert len(rows) == len(expected), keys
        assert dict(zip(values(rows, *keys), values(rows, "samples", "cost"))) == expected, keys
