"""Recordings with known costs, for the tests of export."""

import struct

from elf_image import Image
from perf_data import (
    CONTEXT_USER,
    L1_HIT,
    L3_HITM,
    MEMORY_FIELDS,
    PID,
    RAM_HIT,
    READ,
    STORE_L1_MISS,
    USER,
    WRITE,
    Event,
    Recording,
)

LOADS, STORES = "cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"
# perf_mem_data_src
REMOTE_HITM, L2_PEER = (0x42 | 11 << 33 | 1 << 23 | 1 << 37), (0x42 | 15 << 33 | 1 << 10 | 1 << 39)
LONG_NAME = "a_table_whose_name_is_far_too_long_for_any_column_of_the_list.c:1641"
MAPPED = 0x7F0000000000
AWKWARD = b"</script><!--<img src=x onerror=alert(1)>\"a;b'\\\n\xff"
AWKWARD_SHOWN = "</script><!--<img src=x onerror=alert(1)>\"a;b'\\\\x0a\\xff"


def loads_and_stores(build):
    """Loads cost 3,000 cycles on `real` and 800 on `img`; 7 stores go to `img`."""
    mcol = Image(build("mcol.c", "gcc", "-O0 -g"))
    recording = Recording(Event("cpu/mem-loads-aux/", 0x8203), Event(), Event(STORES, 0x82D0))
    recording.comm("mcol")
    mcol.map_into(recording)
    code, aa = mcol.address("mat_column"), mcol.address("aa")
    recording.sample(0, ip=code)
    recording.sample(1, ip=code, addr=aa, period=10, latency=100)
    recording.sample(1, ip=code + 1, addr=aa + 32, period=10, latency=200)
    recording.sample(1, ip=code, addr=aa + 8, period=20, latency=40)
    recording.sample(2, ip=code, addr=aa + 24, period=7, data_src=STORE_L1_MISS)
    return recording


def save_awkward_names(memprof):
    """A thread and an event are called AWKWARD, and a mapped file what follows its slash."""
    stand_in = "?" * len(AWKWARD)
    recording = Recording(Event(stand_in))
    recording.comm(stand_in)
    recording.mapping(f"/{stand_in}", MAPPED, 4096, protection=READ | WRITE)
    recording.sample(addr=MAPPED, period=1, latency=5)
    data = recording.as_file().replace(stand_in.encode(), AWKWARD)
    (memprof.directory / "perf.data").write_bytes(data)


def two_phases(build):
    """Two seconds that sweep `aa`, then two on `img` in every 64th of its first 16,384 bytes."""
    mcol = Image(build("mcol.c", "gcc", "-O0 -g"))
    recording = Recording()
    mcol.map_into(recording)
    code, aa = mcol.address("mat_column"), mcol.address("aa")
    for i in range(4000):
        offset = i * 1600 if i < 2000 else i % 256 * 64 + 8
        recording.sample(ip=code, addr=aa + offset, time=(2000 + i) * 10**6, period=1, latency=10)
    return recording


def two_mappings_of_one_name():
    recording = Recording()
    for start in MAPPED, MAPPED + 2**30:
        recording.mapping("/table", start, 4096, protection=READ | WRITE)
        recording.sample(addr=start, latency=1)
    return recording


def crowd(objects, samples):
    """Long names and many stacks. Every other sample is on the first 50 objects."""
    recording = Recording(Event(fields=MEMORY_FIELDS + " callchain"))
    for i in range(200):
        recording.mapping(f"/{'<' * 150}{i}.so", (i + 1) << 20, 4096)
    for i in range(objects):
        recording.mapping(f"/{'<' * 200}{i}", MAPPED + (i << 20), 1 << 19, protection=READ | WRITE)
    layout = struct.Struct("<QQIIQQQQ6QQQ")
    for i in range(samples):
        scattered = i * 0x9E3779B97F4A7C15 % 2**61
        address = MAPPED + ((scattered >> 7) % (50 if i % 2 else objects) << 20) + (scattered >> 42)
        calls = [((scattered >> 8 * n) % 200 + 1 << 20) + 64 for n in range(4)]
        head = (100, calls[0], 4321, 4321, 2 * 10**9 + 1000 * i, address, 0, 1000)
        recording.add(9, layout.pack(*head, 5, CONTEXT_USER, *calls, 100, 0x142), USER)
    return recording


def shop(build):
    """Hardware's loads, with some of all that a page shows. Each has a period of 1.

    A std::map's `node` costs 10,000 cycles: 7,400 on a link, and the rest on the value. `parcels`
    holds two types. Threads 7 and 8 contend for `counters`. The slowest load, on `ghost`, is in a
    binary that is missing. Forty cheap `shelf`s follow. Each stack ends in main, at no call."""
    image = Image(build("export_map.cpp", "g++"))
    recording = Recording(Event(fields=MEMORY_FIELDS + " callchain"))
    image.map_into(recording)
    recording.mapping("/gone/program", 0x400000, 4096)
    names = ["parcels", "counters", "ghost", LONG_NAME] + [f"shelf{i}" for i in range(40)]
    starts = {name: MAPPED + (i << 20) for i, name in enumerate(names)}
    for name, start in starts.items():
        recording.mapping(f"/{name}", start, 4096, protection=READ | WRITE)
    node, main = image.address("node"), image.address("main")

    def load(addr, latency, level=L1_HIT, ip=main, tid=PID):
        chain = recording.words(3, CONTEXT_USER, ip, main + 1)
        tid = recording.pack("II", PID, tid)
        recording.sample(
            ip=ip, addr=addr, latency=latency, data_src=level, period=1, callchain=chain, tid=tid
        )

    for i in range(37):
        load(node + 16, 200, RAM_HIT, image.address("weigh" if i else "redeem"))
    for offset in [40, 48, 96] * 8 + [40, 40]:
        load(node + offset, 100)
    for function, latency in ("weigh", 600), ("redeem", 500):
        load(starts["parcels"] + 8, latency, ip=image.address(function))
    for level in [L3_HITM, L3_HITM, REMOTE_HITM, L2_PEER] * 5:
        load(starts["counters"], 20, level, image.address("deposit"), tid=7)
        load(starts["counters"] + 8, 20, level, image.address("deposit"), tid=8)
    load(starts["ghost"], 700, RAM_HIT, ip=0x400010)
    for i, name in enumerate(names[3:]):
        load(starts[name], 50 - i)
    return recording
