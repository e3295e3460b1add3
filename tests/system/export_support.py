"""Recordings with known costs, for the tests of export."""

from elf_image import Image
from perf_data import READ, STORE_L1_MISS, WRITE, Event, Recording

LOADS, STORES = "cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"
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
