"""Writes perf.data files as Android's simpleperf does."""

from perf_data import CONTEXT_USER, HARDWARE, KERNEL, USER, Event, Recording

KERNEL_SYMBOLS, SPLIT, SPLIT_END, EVENT_IDS, CALLCHAIN, TRACING_DATA = (
    32768 + number for number in (1, 4, 5, 6, 7, 9)
)
IN_KERNEL, MODULE, ELF, DEX = range(4)
JIT_SYMFILE = 0x4000
FIELDS = "ip tid time id cpu period callchain"
CONTEXT_KERNEL, KERNEL_START, MODULE_START = 2**64 - 128, 0xFFFFFFC008000000, 0xFFFFFFBF00100000


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def message(*fields):
    """Pairs of a number and a value. As in proto3, a 0 is left out."""
    return b"".join(
        varint(n << 3 | 2) + varint(len(v)) + v
        if isinstance(v, bytes)
        else varint(n << 3) + varint(v)
        for n, v in fields
        if v != 0
    )


class Simpleperf(Recording):
    def __init__(self, *events, options="-g", as_messages=True, arch="aarch64"):
        events = events or [Event("cpu-cycles", 0, HARDWARE, FIELDS, 0)]
        super().__init__(*events, attr_size=112, arch=arch)
        self.as_messages = as_messages
        words = ["/system/bin/simpleperf", "record", *options.split(), "./app"]
        types = "\n".join(f"{event.name},{event.type},{event.config}" for event in events)
        self.more_features = {
            11: self.pack("I", len(words)) + b"".join(map(self.string, words)),
            12: None,
            129: f"clockid\0monotonic\0event_type_info\0{types}\0".encode(),
        }

    def add_own(self, kind, body, piece=None):
        """In pieces of that size, or else whole."""
        size = 8 + len(body)
        data = self.pack("IHH", kind, size >> 16, size & 0xFFFF) + body
        if not piece:
            self.records.append(data)
            return
        for at in range(0, size, piece):
            self.add(SPLIT, data[at:][:piece])
        self.add(SPLIT_END)

    def kernel_mapping(self, path, start, size):
        body = self.pack("IIQQQ", 2**32 - 1, 0, start, size, 0) + path.encode() + b"\0"
        self.sideband(1, body, KERNEL, time=0)

    def file(self, path, kind, symbols, code_address=0, code_offset=None):
        """Each symbol is its start, size and name."""
        if self.as_messages:
            listed = [(4, message((1, at), (2, n), (3, name.encode()))) for at, n, name in symbols]
            own = {ELF: 6, MODULE: 7, DEX: 5}.get(kind, 9), message((1, code_offset or 0))
            data = message((1, path.encode()), (2, kind), (3, code_address), *listed, own)
        else:
            data = path.encode() + b"\0" + self.pack("IQI", kind, code_address, len(symbols))
            data += b"".join(
                self.pack("QI", at, n) + f"{name}\0".encode() for at, n, name in symbols
            )
            data += self.pack("IQ", 1, 0x40) if kind == DEX else b""
            data += b"" if code_offset is None else self.words(code_offset)
        bit = 132 if self.as_messages else 128
        self.more_features[bit] = (
            self.more_features.get(bit, b"") + self.pack("I", len(data)) + data
        )

    def stack(self, *user, kernel=(), **fields):
        chain = [CONTEXT_KERNEL, *kernel] * bool(kernel) + [CONTEXT_USER, *user] * bool(user)
        callchain = self.words(len(chain), *chain)
        self.sample(misc=KERNEL if kernel else USER, ip=chain[1], callchain=callchain, **fields)


def device_recording(as_messages, **options):
    """One stack through every kind of code, with no binary for any."""
    recording = Simpleperf(as_messages=as_messages, **options)
    recording.kernel_mapping("[kernel.kallsyms]", 0, 2**64 - 1)
    recording.kernel_mapping("/vendor/lib/modules/wlan.ko", MODULE_START, 0x8000)
    recording.comm("app")
    recording.mapping("/data/app/base.apk!/lib/libgame.so", 0x7000010000, 0x4000, 0x2000)
    recording.mapping("/data/app/base.vdex", 0x7100000000, 0x4000, 0x1000, protection=1)
    recording.mapping("/data/jit_app_cache:0-99", 0x9000, 0x40, protection=JIT_SYMFILE)
    recording.mapping("/system/bin/linker64", 0x7200000000, 0x4000)
    recording.file("[kernel.kallsyms]", IN_KERNEL, [(KERNEL_START, 0x80, "vfs_read")])
    recording.file("/vendor/lib/modules/wlan.ko", MODULE, [(0x20, 0x10, "wlan_poll")], 0, 0x1000)
    game = [(0x5100, 0x20, "_ZN4game4drawEv"), (0x5000, 0x100, "@plt"), (0x5120, 8, "next")]
    recording.file("/data/app/base.apk!/lib/libgame.so", ELF, game, 0x5000, 0x3000)
    recording.file("/data/app/base.vdex", DEX, [(0x1200, 0x10, "com.example.Main.run")])
    recording.file("/data/jit_app_cache:0-99", ELF, [(0x9000, 0x40, "java.util.List.get")], 0, 0)
    first = 0 if as_messages else None
    recording.file("/system/bin/linker64", ELF, [(0x1010, 0x10, "__dl__start")], 0x1000, first)
    user = [0x7000011008, 0x700001111C, 0x9010, 0x7100000200, 0x7200000014]
    recording.stack(*user, kernel=[MODULE_START + 0x1024, KERNEL_START + 0x43])
    recording.stack(0x7000011128, 0x700001111C)
    return recording
