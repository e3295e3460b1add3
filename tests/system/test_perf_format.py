"""The forms that perf.data has taken, and damage to it, on files that the tests write out."""

import ctypes
import random
import shutil

import pytest
from conftest import values
from elf_image import Image
from perf_data import (
    CONTEXT_DEFERRED,
    CONTEXT_USER,
    FIELD_BITS,
    HARDWARE,
    KERNEL,
    L3_HITM,
    MEMORY_FIELDS,
    PID,
    SOFTWARE,
    Event,
    Recording,
)

BARE = "-O1 -g -nostdlib -shared -fPIC -fuse-ld=lld -Wl,--build-id=sha1"


@pytest.fixture
def mcol(build):
    return Image(build("mcol.c", "gcc", "-O0 -g"))


def loads_and_stores(**options):
    recording = Recording(Event(), Event("cpu/mem-stores/P", 0x82D0), **options)
    recording.comm("app")
    for n in range(6):
        recording.sample(n % 2, addr=0x7000 + n, latency=50 + n, data_src=L3_HITM)
        recording.end_round()
    return recording


def assert_is_loads_and_stores(memprof, *arguments, **options):
    assert values(memprof.samples(*arguments, **options), "comm", "op", "addr", "cpu", "snoop") == [
        ("app", ("load", "store")[n % 2], hex(0x7000 + n), 3, "HitM") for n in range(6)
    ]
    report = memprof.report(*arguments, **options)
    assert values(report["events"], "name", "source") == [
        ("cpu/mem-loads,ldlat=30/P", "pebs"),
        ("cpu/mem-stores/P", "pebs"),
    ]
    assert report["events"][0]["cost"] == (50 + 52 + 54) * 1000
    assert memprof.run("report", *arguments, **options).stderr in ("", b"")


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("attr_size", [64, 96, 136, 200])
def test_any_attr_size_in_either_byte_order(memprof, form, order, attr_size):
    loads_and_stores(order=order, attr_size=attr_size).save(memprof, form=form)
    assert_is_loads_and_stores(memprof)


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("record_type", [81, 83])
def test_compressed_records_on_standard_input(memprof, form, record_type):
    recording = loads_and_stores()
    recording.compress(record_type)
    data = getattr(recording, f"as_{form}")()
    done = memprof.run("script", "-i", "-", "-F", "addr", input=data, text=False)
    assert done.stdout.decode().split() == [hex(0x7000 + n) for n in range(6)]
    recording.save(memprof, form=form)
    assert_is_loads_and_stores(memprof)


def test_a_directory_is_merged_by_time(memprof):
    recording = loads_and_stores()
    comm, *samples = [record for record in recording.records if len(record) > 8]
    recording.records = [comm]
    (memprof.directory / "perf.data").mkdir()
    recording.save(memprof, "perf.data/data")
    for number, first in (0, 2), (1, 6), (2, 0), (10, 1):
        (memprof.directory / f"perf.data/data.{number}").write_bytes(b"".join(samples[first::3]))
    assert_is_loads_and_stores(memprof)


def test_any_choice_of_sample_fields(memprof):
    chance = random.Random(1)
    always = MEMORY_FIELDS.split()
    optional = [name for name in FIELD_BITS if name not in [*always, "weight"]]
    choices = [optional] + [chance.sample(optional, chance.randrange(16)) for _ in range(200)]
    hardware_index, counters = 1 << 17, 1 << 19
    events = [
        Event(
            fields=" ".join(always + chosen),
            read_format=chance.randrange(32) & ~4,
            branch_type=chance.choice([0, hardware_index, counters, hardware_index | counters]),
        )
        for chosen in choices
    ]
    recording = Recording(*events)
    words = recording.words
    for n, event in enumerate(events):
        times, lost = bin(event.read_format & 3).count("1"), event.read_format >> 4
        counts = [2] + [9] * (times + 2 + 2 * lost) if event.read_format & 8 else None
        branch_words = 2 * (3 + bool(event.branch_type & counters))
        recording.sample(
            n,
            addr=0x7000 + n,
            weight_struct=77 << 32 | n + 1,
            data_src=L3_HITM,
            phys_addr=0x9000,
            data_page_size=4096,
            read=words(*(counts or [9] * (1 + times + lost))),
            callchain=words(2, CONTEXT_USER, 0x1000),
            raw=recording.pack("I", 12) + b"twelve bytes",
            branch_stack=words(2, *[8] * (branch_words + bool(event.branch_type & hardware_index))),
            regs_user=chance.choice([words(0), recording.registers({}, chance.randrange(3))]),
            regs_intr=recording.registers({}, chance.randrange(3)),
            stack_user=chance.choice([words(0), recording.stack(bytes(24))]),
            aux=words(8, 0),
        )
    recording.save(memprof)
    names = "addr latency ins_lat level phys_addr data_page_size".split()
    assert values(memprof.samples(), *names) == [
        (hex(0x7000 + n), n + 1, 77, "L3 hit")
        + ("0x9000" if event.has("phys_addr") else None,)
        + (4096 if event.has("data_page_size") else None,)
        for n, event in enumerate(events)
    ]


def test_an_old_file_has_mmap_records_plain_ids_and_no_period(memprof, mcol):
    fields = "ip tid time addr id data_src weight"
    events = Event(fields=fields, period=2003), Event("stores", 0x2CD, fields=fields, period=7)
    recording = Recording(*events, attr_size=96)
    mcol.map_into(recording, old=True)
    for event in 0, 1:
        place = {"ip": mcol.address("mat_column"), "addr": mcol.address("aa") + 0x8000}
        recording.sample(event, **place, latency=10 * (1 - event), data_src=0x68100142)
    recording.save(memprof)
    assert values(memprof.samples(), "symbol", "data_symbol", "level", "cost", "cost_unit") == [
        ("mat_column", "aa+0x8000", "L1 hit", 20030, "cycles"),
        ("mat_column", "aa+0x8000", "L1 hit", 7, "events"),
    ]


def test_an_event_without_times_follows_its_mappings(memprof, mcol):
    recording = Recording(Event(), Event("untimed", fields="identifier ip tid"))
    mcol.map_into(recording)
    for event in 1, 0, 0:
        recording.sample(event, ip=mcol.address("main"))
    recording.save(memprof)
    found = values(memprof.samples(), "symbol", "time_ns")
    assert found == [("main", None), ("main", 0), ("main", 1000)]


def test_a_made_up_fork_inherits_no_mappings(memprof, mcol):
    recording = Recording()
    recording.comm("parent")
    mcol.map_into(recording)
    recording.end_round()
    recording.sample(ip=mcol.address("main"))
    for child, time in (PID + 1, 0), (PID + 2, recording.time + 1):
        body = recording.pack("IIIIQ", child, PID, child, PID, time)
        recording.sideband(7, body, pid=child, time=time)
        recording.sample(pid=child, ip=mcol.address("main"))
    recording.save(memprof)
    assert values(memprof.samples(), "symbol") == [("main",), (None,), ("main",)]


def test_counters_read_in_a_group_become_samples(memprof):
    fields, group_with_ids = "identifier ip tid time period read", 8 | 4
    leader = Event("cycles", 0, HARDWARE, fields, 0, read_format=group_with_ids)
    member = Event("cache-misses", 3, HARDWARE, fields, 0, 0, group_with_ids)
    recording = Recording(leader, member)
    for cycles, misses in (1000, 5), (2100, 5), (3000, 12):
        recording.sample(read=recording.words(2, cycles, leader.id, misses, member.id))
    recording.save(memprof)
    events = memprof.report()["events"]
    assert values(events, "name", "samples", "cost") == [
        ("cycles", 3, 3000),
        ("cache-misses", 2, 12),
    ]


@pytest.mark.parametrize("order", "<>")
def test_deferred_user_frames_join_their_sample(memprof, mcol, order):
    recording = Recording(Event(fields=f"{MEMORY_FIELDS} callchain"), order=order)
    mcol.map_into(recording)
    inner, outer = mcol.address("mat_column"), mcol.address("main") + 30
    recording.sample(ip=inner, callchain=recording.words(2, CONTEXT_DEFERRED, 55))
    recording.sideband(22, recording.words(54, 1, outer))
    recording.sideband(22, recording.words(55, 2, inner, outer))
    recording.save(memprof)
    (sample,) = memprof.samples()
    assert values(sample["stack"], "symbol") == [("mat_column",), ("main",)]


def test_losses_are_counted_once(memprof):
    recording = Recording(Event(), Event("dummy:u", 9, SOFTWARE))
    recording.sample(latency=1)
    recording.sideband(2, recording.words(recording.events[1].id, 30), event=1)
    recording.save(memprof)
    assert values(memprof.report()["events"], "lost") == [(30,)]
    recording.sideband(13, recording.words(32), time=0)
    recording.save(memprof)
    assert values(memprof.report()["events"], "lost") == [(32,)]
    assert "Lost 32 more samples" in memprof.run("report").stdout


@pytest.mark.parametrize(
    "kind,words",
    [
        (2, "Intel BTS trace data"),
        (9, "hardware trace data"),
        (3, "CoreSight trace data"),
        (3, "--itrace=i"),
    ],
)
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_trace_data_is_skipped_with_advice(memprof, kind, words, form):
    recording = Recording()
    recording.add(70, recording.pack("II", kind, 0))
    recording.add(71, recording.words(100_000, 0, 0, 0, 0))
    recording.records.append(bytes(100_000))
    recording.sample(addr=0x7000)
    recording.save(memprof, form=form)
    done = memprof.run("script", "-F", "addr")
    assert done.stdout.split() == ["0x7000"]
    assert words in done.stderr and "perf inject" in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "target,arch,page",
    [("i686", "i686", 4096), ("aarch64", "aarch64", 4096), ("aarch64", "aarch64", 65536)],
)
def test_other_architectures_get_names(memprof, build, mcol, target, arch, page):
    image = Image(build("bare.c", "clang", f"--target={target}-linux-gnu {BARE}"), 0x70010000)
    recording = Recording(Event("memory", 0, HARDWARE, precise=0), arch=arch)
    mcol.map_into(recording)
    image.map_into(recording, page)
    for symbol, offset in ("first", 0), ("counts", 8), ("counts", 300_000):
        recording.sample(ip=image.address("count"), addr=image.address(symbol) + offset, latency=9)
    recording.save(memprof)
    assert values(memprof.samples(), "symbol", "variable", "data_offset", "latency") == [
        ("count", "first", 0, 9),
        ("count", "counts", 8, 9),
        ("count", "counts", 300_000, 9),
    ]


def recording_of(image, path, **options):
    recording = Recording(host=options.pop("host", None))
    image.map_into(recording, path=path, **options)
    recording.sample(ip=image.address("mat_column"), addr=image.address("aa"))
    return recording


def copy_to(path, source):
    path.parent.mkdir(parents=True)
    shutil.copy(source, path)


@pytest.mark.parametrize("place", ["root/gone/mcol", "root/mcol", "home/.debug", "root/.debug"])
def test_binaries_are_found_under_symfs_and_in_perfs_cache(memprof, mcol, place):
    recording = recording_of(mcol, "/gone/mcol")
    recording.build_ids["/gone/mcol"] = mcol.build_id
    recording.save(memprof)
    assert values(memprof.samples(), "variable", "unresolved") == [(None, "binary_missing")]
    if place.endswith(".debug"):
        place += f"/.build-id/{mcol.build_id[:1].hex()}/{mcol.build_id[1:].hex()}/elf"
    copy_to(memprof.directory / place, mcol.path)
    symfs = ["--symfs", "root"] if place.startswith("root") else []
    found = memprof.samples(*symfs, env={"HOME": str(memprof.directory / "home")})
    assert values(found, "symbol", "variable") == [("mat_column", "aa")]


@pytest.mark.parametrize("text,symbol", [(0xFFFFFFFF81000000, "work"), (0xFFFFFFFF92000000, None)])
def test_perfs_cached_kallsyms_must_fit_a_kernel_of_unknown_length(memprof, text, symbol):
    recording = Recording()
    recording.build_ids["[kernel.kallsyms]"] = bytes([1] * 20)
    place = recording.pack("iIQQQ", -1, 0, text, 1 << 24, text)
    recording.sideband(1, place + b"[kernel.kallsyms]_text\0", KERNEL)
    recording.sample(misc=KERNEL, ip=text + 0x110)
    recording.save(memprof)
    cache = memprof.directory / ".build-id/01" / ("01" * 19)
    cache.mkdir(parents=True)
    symbols = {0: "_text", 0x100: "work", 0x200: "rest"}
    lines = [f"{0xFFFFFFFF81000000 + at:x} T {name}\n" for at, name in symbols.items()]
    (cache / "kallsyms").write_text("".join(lines))
    found = memprof.samples(env={"PERF_BUILDID_DIR": str(memprof.directory)})
    assert values(found, "symbol") == [(symbol,)]


@pytest.mark.parametrize(
    "host,words", [("elsewhere", "was recorded on another"), (None, "if it is")]
)
def test_a_system_file_without_build_id_is_doubted(memprof, mcol, host, words):
    recording_of(mcol, "/bin/sh", host=host).save(memprof)
    assert words in memprof.run("report").stderr


def test_many_missing_binaries_get_few_warnings(memprof):
    recording = Recording()
    for n in range(1, 41):
        recording.mapping(f"/gone/{n}", n << 20, 4096)
        recording.sample(ip=n << 20)
    recording.save(memprof)
    lines = memprof.run("report").stderr.splitlines()
    assert len(lines) == 11 and "40 binaries" in lines[-1]


def test_a_cut_binary_warns_and_yields_to_a_whole_copy(memprof, mcol):
    cut = memprof.directory / "mcol"
    cut.write_bytes(mcol.path.read_bytes()[:9000])
    recording_of(mcol, cut, build_id=mcol.build_id).save(memprof)
    assert "cut short at byte 9000" in memprof.run("report").stderr
    cache = memprof.directory / f".build-id/{mcol.build_id[:1].hex()}/{mcol.build_id[1:].hex()}"
    copy_to(cache / "elf", mcol.path)
    env = {"PERF_BUILDID_DIR": str(memprof.directory)}
    done = memprof.run("report", "--sort", "symbol_daddr", env=env)
    assert done.stderr == "" and "aa+0x0" in done.stdout


def test_corrupt_binaries_lose_no_sample(memprof, mcol):
    chance, whole = random.Random(1), mcol.path.read_bytes()
    places = [at for at, byte in enumerate(whole) if byte]
    recording = Recording()
    for n in range(200):
        damaged = bytearray(whole)
        for at in chance.sample(places, chance.choice([1, 5, 30])):
            damaged[at] = chance.choice([0, 0xFF, chance.randrange(256)])
        (memprof.directory / f"{n}.elf").write_bytes(damaged)
        mcol.bias += 1 << 32
        mcol.map_into(recording, path=memprof.directory / f"{n}.elf")
        recording.sample(ip=mcol.address("mat_column") + 4, addr=mcol.address("aa"))
    recording.save(memprof)
    variables = [sample["variable"] for sample in memprof.samples()]
    assert len(variables) == 200 and 100 < variables.count("aa") < 200


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
def test_reading_resumes_after_damage(memprof, form, filler):
    recording = Recording()
    for n in range(20):
        recording.sample(addr=0x7000 + n)
    lost = b"".join(recording.records[5:8])
    data = getattr(recording, f"as_{form}")()
    (memprof.directory / "perf.data").write_bytes(data.replace(lost, filler * len(lost)))
    done = memprof.run("script", "-F", "addr")
    assert done.stdout.split() == [hex(0x7000 + n) for n in range(20) if not 5 <= n < 8]
    assert f"corrupt at byte {data.index(lost)}; {len(lost)} bytes" in done.stderr


def test_a_compression_bomb_is_given_up(memprof):
    recording = Recording()
    recording.sample(addr=0x7000)
    rounds, packed = recording.record(68) * 100_000, ctypes.create_string_buffer(1000)
    size = ctypes.CDLL("libzstd.so.1").ZSTD_compress(packed, 1000, rounds, len(rounds), 1)
    for _ in range(1000):
        recording.add(81, packed.raw[:size] * 100)
    recording.save(memprof)
    done = memprof.run("script", "-F", "addr")
    assert done.stdout.split() == ["0x7000"] and "compressed more than" in done.stderr


def test_thousands_of_events_of_one_name_stay_apart(memprof):
    recording = Recording(*(Event("cycles", 0, HARDWARE) for _ in range(3000)))
    for n in range(3000):
        recording.sample(n)
    recording.save(memprof)
    assert len({row["event"] for row in memprof.rows("event")}) == 3000
