"""A program with names of the test's choosing, and PEBS samples that reach every command."""

from elf_image import Image
from perf_data import CONTEXT_USER, MEMORY_FIELDS, L3_HITM, PID, STORE_L1_MISS, Event, Recording


def odd_program(build):
    return Image(build("odd_names.c", "gcc", "-O1 -g"))


def record_hardware(memprof, image, name="pebs.data", path=None, label="odd"):
    """Two threads contend for a line. `label` names them, their host and one of their events."""
    fields = f"{MEMORY_FIELDS} callchain"
    events = Event(label, fields=fields), Event("cpu/mem-stores/P", 0x82D0, fields=fields)
    recording = Recording(*events, host=label)
    image.map_into(recording, path=path)
    recording.comm(label)
    variable = image.address(r"odd_variable_+")
    code = image.instructions("odd_function".ljust(24, "_"))
    ip = next(address for address, text in code if "(%r" in text and not text.startswith("lea"))
    for turn in range(40):
        thread = turn % 2
        place = dict(ip=ip, tid=recording.pack("II", PID, PID + thread), addr=variable + 8 * thread)
        place["callchain"] = recording.words(2, CONTEXT_USER, ip)
        recording.sample(0, latency=100 + turn, data_src=L3_HITM, **place)
        recording.sample(1, data_src=STORE_L1_MISS, **place)
    return recording.save(memprof, name)
