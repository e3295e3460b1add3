"""Names in the kernel: from the running one, and from a small stand-in that has moved at boot."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
from conftest import needs_hardware, require, tool

LINKED, MOVED = 0xFFFFFFFF81000000, 0x2E400000
MODULE = 0xFFFFFFFFC0400000
KERNEL = "[kernel.kallsyms]"
MISC_KERNEL, MISC_BUILD_ID = 1, 1 << 14
FLAGS = (
    "-O0 -g -static -nostdlib -fno-pie -mcmodel=kernel -Wl,--build-id,-e,startup,-u,_etext "
    f"-Wl,-Ttext={LINKED:#x},--defsym=_text=tick"
)
MODULE_SYMBOLS = f"""{MODULE:x} t pcm_open\t[snd_pcm]
{MODULE + 0x100:x} t pcm_close\t[snd_pcm]
{MODULE + 0x2000:x} b pcm_devices\t[snd_pcm]
"""


class Image:
    def __init__(self, path):
        require("nm", "readelf")
        self.path = path
        self.listing = subprocess.check_output(["nm", path], text=True)
        self.symbols = {line[19:]: int(line[:16], 16) for line in self.listing.splitlines()}
        notes = subprocess.check_output(["readelf", "-n", path], text=True)
        self.build_id = re.search(r"Build ID: (\w+)", notes)[1]

    def kallsyms(self, moved):
        lines = self.listing.splitlines(keepends=True)
        return "".join(f"{int(line[:16], 16) + moved:016x}{line[16:]}" for line in lines)


@pytest.fixture
def image(build):
    if os.uname().machine != "x86_64":
        pytest.skip(needs_hardware("x86-64, for which the stand-in kernel is linked"))
    return lambda flags="": Image(build("kernel_image.c", "gcc", f"{FLAGS} {flags}", "vmlinux"))


def record(kind, misc, body):
    body += bytes(-len(body) % 8)
    return struct.pack("=IHH", kind, misc, 8 + len(body)) + body


def mapping(start, size, offset, path, build_id=""):
    identity = struct.pack("=I20s", len(build_id) // 2, bytes.fromhex(build_id))
    place = struct.pack("=iiQQQ24sII", -1, 0, start, size, offset, identity, 5, 2)
    return record(10, MISC_KERNEL | MISC_BUILD_ID * bool(build_id), place + path.encode() + b"\0")


def write_recording(memprof, kernel, size=None, build_id=None):
    """Page faults in the kernel, in a module, and on memory that is no variable's."""
    at = {name: address + MOVED for name, address in kernel.symbols.items()}
    ip_tid_addr = 1 | 2 | 8
    attr = struct.pack("=IIQQQ32x", 1, 64, 2, 1, ip_tid_addr)
    size = size or at["_etext"] - at["_text"]
    build_id = kernel.build_id if build_id is None else build_id
    records = [
        b"PERFILE2" + struct.pack("=Q", 16),
        record(64, 0, attr),
        mapping(at["_text"], size, at["_text"], KERNEL + "_text", build_id),
        mapping(MODULE, 0x4000, 0, "/lib/modules/6.1/snd-pcm.ko.xz"),
    ]
    for ip, address in (
        (at["tick"] + 4, at["counters"] + 8),
        (MODULE + 0x104, MODULE + 0x2010),
        (at["tick"] + 4, 0xFFFF888000123000),
    ):
        records.append(record(9, MISC_KERNEL, struct.pack("=QIIQ", ip, 7, 7, address)))
    (memprof.directory / "memprof.data").write_bytes(b"".join(records))


def names(memprof, *arguments):
    keys = ("symbol", "code_object", "variable", "data_offset", "data_object")
    return [tuple(sample[key] for key in keys) for sample in memprof.samples(*arguments)]


def kallsyms_option(memprof, text):
    (memprof.directory / "kallsyms").write_text(text)
    return "--kallsyms", "kallsyms"


NOTHING = (None, None, None)
IN_KERNEL = ("tick", KERNEL, "counters", 8, KERNEL)
IN_MODULE = ("pcm_close", "[snd_pcm]", "pcm_devices", 16, "[snd_pcm]")
NO_VARIABLE = ("tick", KERNEL, *NOTHING)
NAMELESS = [(None, KERNEL, *NOTHING), (None, "[snd_pcm]", *NOTHING), (None, KERNEL, *NOTHING)]


@pytest.mark.parametrize("moved", [MOVED, 0, 0x1200000])
def test_kallsyms_of_any_boot(memprof, image, moved):
    write_recording(memprof, image())
    option = kallsyms_option(memprof, image().kallsyms(moved) + MODULE_SYMBOLS)
    assert names(memprof, *option) == [IN_KERNEL, IN_MODULE, NO_VARIABLE]
    done = memprof.run("report", *option)
    assert re.search(r"\[k\] counters\+0x8 .*\n.* \[k\] tick ", done.stdout) and done.stderr == ""


def test_a_module_that_was_loaded_elsewhere_has_no_names(memprof, image):
    write_recording(memprof, image())
    others = MODULE_SYMBOLS.replace("snd_pcm", "ext4")
    option = kallsyms_option(memprof, image().kallsyms(0) + others)
    assert names(memprof, *option) == [IN_KERNEL, NAMELESS[1], NO_VARIABLE]


def test_vmlinux_gives_lines_too(memprof, image):
    write_recording(memprof, image())
    assert names(memprof, "--vmlinux", image().path) == [IN_KERNEL, NAMELESS[1], NO_VARIABLE]
    assert memprof.samples("--vmlinux", image().path)[0]["srcline"].startswith("kernel_image.c:")


def test_perfs_copy_is_found_by_build_id(memprof, image):
    write_recording(memprof, image())
    entry = memprof.directory / ".debug/.build-id" / image().build_id[:2] / image().build_id[2:]
    entry.mkdir(parents=True)
    (entry / "kallsyms").write_text(image().kallsyms(0x200000))
    assert names(memprof, "--symfs", ".")[0] == IN_KERNEL


@pytest.mark.parametrize("build_id", [None, ""])
def test_another_kernel_lends_no_names(memprof, image, build_id):
    write_recording(memprof, image(), build_id=build_id)
    other = image("-DEXTRA")
    for option in (
        (),
        ("--kallsyms", "/proc/kallsyms"),
        ("--vmlinux", other.path),
        ("--vmlinux", "memprof.data"),
        ("--kallsyms", other.path),
        kallsyms_option(memprof, other.kallsyms(MOVED)),
    ):
        assert names(memprof, *option) == NAMELESS
        assert memprof.run("report", *option).stderr.count("warning") == 1


def test_a_list_that_cannot_be_checked_gets_a_warning(memprof, image):
    write_recording(memprof, image(), size=MODULE - LINKED - MOVED)
    done = memprof.run("report", *kallsyms_option(memprof, image().kallsyms(0)))
    assert "[k] tick" in done.stdout and "from another boot" in done.stderr


def test_hidden_addresses_and_missing_files_are_named(memprof, image):
    write_recording(memprof, image())
    hidden = kallsyms_option(memprof, re.sub(r"(?m)^\w+", "0" * 16, image().listing))
    assert "as root" in memprof.run("report", *hidden).stderr
    assert "No such file" in memprof.run("report", "--vmlinux", "absent", status=1).stderr
    assert "not a file" in memprof.run("report", "--kallsyms", ".", status=1).stderr


def test_the_running_kernel_is_saved_with_the_recording(memprof):
    listed = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    if os.getuid() or not any(int(line[0], 16) for line in listed):
        pytest.skip("the kernel's code cannot be sampled and named here")
    memprof.record(
        "-K", "--source", "faults", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1"
    )
    samples = memprof.samples()
    assert len(samples) > 2 and {sample["mode"] for sample in samples} == {"kernel"}
    for ip, symbol in {(int(sample["ip"], 16), sample["symbol"]) for sample in samples}:
        start = max(line[0] for line in listed if line[0] <= f"{ip:016x}")
        assert symbol in {line[2] for line in listed if line[0] == start}

    (saved,) = [
        f for f in memprof.directory.glob("cache/*/store/*") if b" T _stext\n" in f.read_bytes()
    ]
    name = samples[0]["symbol"]
    saved.write_text(saved.read_text().replace(f" {name}\n", " from_the_store\n"))
    assert memprof.samples()[0]["symbol"] == "from_the_store"
    saved.unlink()
    assert memprof.samples()[0]["symbol"] == name
    recording = memprof.directory / "memprof.data"
    assert name in tool("perf", "script", "-G", "-F", "ip,sym", "-i", recording)


@pytest.mark.parametrize("cut", [1, 5], ids=["before the line's end", "in a name"])
def test_a_kallsyms_file_that_is_cut_short_says_so(memprof, image, tmp_path, cut):
    kernel = image()
    write_recording(memprof, kernel)
    whole = kernel.kallsyms(MOVED) + "".join(MODULE_SYMBOLS.splitlines(keepends=True)[:2])
    (tmp_path / "kallsyms").write_text(whole[: -len("\t[snd_pcm]") - cut])
    options = ("--kallsyms", tmp_path / "kallsyms")
    assert [sample["symbol"] for sample in memprof.samples(*options)] == ["tick", None, "tick"]
    assert "kallsyms is cut short at byte" in memprof.run("report", *options).stderr
