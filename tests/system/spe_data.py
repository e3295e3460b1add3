"""Writes Arm SPE's packets, and perf's recordings of them, from the architecture's manual."""

from perf_data import PID, SOFTWARE, Event, Recording

PMU_TYPE, ARM_SPE, PERIOD = 9, 4, 4096
EVENT = "arm_spe_0/ts_enable=1,load_filter=1,store_filter=1/"
NEOVERSE_N1, NEOVERSE_V2, AMPERE_ONE, KUNPENG_920 = 0x413FD0C1, 0x410FD4F0, 0xC00FAC40, 0x481FD010
RETIRED, L1, L1_REFILL, TLB, TLB_WALK = 2, 4, 8, 16, 32
LAST_LEVEL, LAST_LEVEL_MISS, REMOTE, L2, L2_MISS = 1 << 8, 1 << 9, 1 << 10, 1 << 19, 1 << 20
MODIFIED, SNOOPED = 1 << 21, 1 << 23
LOAD, STORE, ATOMIC_LOAD, BRANCH, OTHER = b"\x49\0", b"\x49\1", b"\x49\6", b"\x4a\1", b"\x48\0"
# A 25 MHz counter, which was 0 at this time.
NS_PER_TICK, SHIFT, ZERO = 40, 20, 4000
ADDRESS_BITS = 2**56 - 1


def packet(header, payload):
    return bytes([header]) + payload.to_bytes(1 << (header >> 4 & 3), "little")


def operation(pc, address=None, latency=10, kind=LOAD, events=L1 | TLB, source=0, **more):
    """One record, padded as a Neoverse core does. `time` is in ns, and a multiple of a tick."""
    level = 2 if pc >> 63 else 0
    data = packet(0xB0, pc & ADDRESS_BITS | 1 << 63 | level << 61) + bytes(5)
    if "context" in more:
        data += packet(0x65, more["context"])
    data += kind + packet(0x62 if events >> 16 else 0x52, events | RETIRED)
    data += packet(0x99, 3) + packet(0x98, latency)
    if address is not None:
        data += packet(0xB2, address) + packet(0x9A, 1)
    if "physical" in more:
        data += packet(0xB3, more["physical"] | 1 << 63)
    if source is not None and kind in (LOAD, ATOMIC_LOAD):
        data += packet(0x43, source)
    end = packet(0x71, (more["time"] - ZERO) // NS_PER_TICK) if "time" in more else b"\1"
    return data.ljust(64 - len(end), b"\0") + end


class SpeRecording(Recording):
    """As `perf record -e arm_spe_0/.../` starts it. With `cores`, a MIDR for each CPU, the trace's
    description has version 2."""

    def __init__(self, midr=NEOVERSE_N1, cores=None, per_thread=False, period=PERIOD, **options):
        fields = "identifier ip tid" + ("" if per_thread else " time cpu")
        config = 3 << 33 | (not per_thread)
        super().__init__(
            Event(EVENT, config, PMU_TYPE, fields + " data_src phys_addr", 0, period),
            Event("dummy:u", 9, SOFTWARE, fields, 0, 1),
            **{"arch": "aarch64", "pmus": {PMU_TYPE: "arm_spe_0"}, "attr_size": 128, **options},
        )
        self.cpuid, self.cpu, self.offsets = f"0x{midr:016x}", 0, {}
        self.add(
            79, self.words(SHIFT, NS_PER_TICK << SHIFT, ZERO, 0, 2**56 - 1) + b"\1\1" + bytes(6)
        )
        words = [2, 4, PMU_TYPE, len(cores)] if cores else [PMU_TYPE, not per_thread]
        for cpu, core in enumerate(cores or ()):
            words += [0x1010101010101010, cpu, 4, core, PMU_TYPE, 1024, 0xFFFF]
        self.trace_info(ARM_SPE, *words)

    def common_fields(self, event, pid, time):
        pid, tid = pid if isinstance(pid, tuple) else (pid, pid)
        where = {"tid": self.pack("II", pid, tid), "cpu": self.pack("II", self.cpu, 0)}
        return super().common_fields(event, pid, time) | where

    def features(self):
        self.more_features |= {7: self.pack("II", 4, 4), 60: None}
        return super().features()

    def task(self, kind, tid, time):
        """A thread of the process starts (7) or ends (4)."""
        body = self.pack("IIIIQ", PID, PID, tid, PID, time)
        self.sideband(kind, body, event=1, pid=(PID, tid), time=time)

    def switch(self, cpu, time, old, new, whole_cpu=True):
        """Between two threads of the process."""
        self.cpu = cpu
        for misc, own, other in (1 << 13, old, new), (0, new, old):
            body = self.pack("II", PID, other) if whole_cpu else b""
            self.sideband(14 + whole_cpu, body, misc, event=1, pid=(PID, own), time=time)

    def packets(self, data, cpu=-1, tid=PID, flags=0):
        """The next chunk of a CPU's stream, or else of a thread's."""
        stream = (cpu, tid if cpu < 0 else None)
        offset = self.offsets.setdefault(stream, 0)
        self.cpu = cpu % 2**32
        self.sideband(11, self.words(offset, len(data), flags), pid=(PID, tid))
        self.trace(data, offset, list(self.offsets).index(stream), tid, cpu)
        self.offsets[stream] += len(data)
