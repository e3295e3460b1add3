"""What sysfs says of each CPU generation's PMUs, for SYSFS_PATH."""

INTEL_FORMAT = {
    "event": "config:0-7",
    "umask": "config:8-15",
    "edge": "config:18",
    "inv": "config:23",
    "cmask": "config:24-31",
    "ldlat": "config1:0-15",
}
AMD_FORMAT = {"event": "config:0-7,32-35", "umask": "config:8-15"}

LOADS = {"mem-loads": "event=0xcd,umask=0x1,ldlat=3"}
STORES = {"mem-stores": "event=0xcd,umask=0x2"}
HASWELL_STORES = {"mem-stores": "event=0xd0,umask=0x82"}
AUX = {"mem-loads-aux": "event=0x03,umask=0x82"}
ATOM = {"mem-loads": "event=0xd0,umask=0x5,ldlat=3", "mem-stores": "event=0xd0,umask=0x6"}
WIDE_UMASK = {**INTEL_FORMAT, "umask": "config:8-15,40-47"}


def intel(name, events, precision=3, **files):
    caps = {"pmu_name": name, "max_precise": precision}
    return {"type": 4, "format": INTEL_FORMAT, "events": events, "caps": caps, **files}


def amd(**ibs_format):
    return {
        "cpu": {"type": 4, "format": AMD_FORMAT, "caps": {"max_precise": 0}},
        "ibs_fetch": {"type": 10, "format": {"rand_en": "config:57"}},
        "ibs_op": {"type": 11, "format": {"cnt_ctl": "config:19", **ibs_format}},
    }


SPE_FORMAT = {
    "ts_enable": "config:0",
    "pa_enable": "config:1",
    "pct_enable": "config:2",
    "jitter": "config:16",
    "branch_filter": "config:32",
    "load_filter": "config:33",
    "store_filter": "config:34",
    "event_filter": "config1:0-63",
    "min_latency": "config2:0-11",
}


def arm(*cpumasks):
    """With an SPE PMU for each list of CPUs."""
    pmus = {"armv8_pmuv3_0": {"type": 8, "cpus": "0-7", "format": {"event": "config:0-15"}}}
    for number, cpumask in enumerate(cpumasks):
        files = {"format": SPE_FORMAT, "caps": {"min_interval": 1024}, "cpumask": cpumask}
        pmus[f"arm_spe_{number}"] = {"type": 1000 + number, **files}
    return pmus


def stand_in(**events):
    """A core whose loads are page faults, which take a precision and have addresses."""
    return intel("skylake", {"mem-loads": "event=0x02,ldlat=3", **events}, type=1)


CPUS = {
    "none": {"software": {"type": 1}},
    "nehalem": {"cpu": intel("nehalem", {"mem-loads": "event=0x0b,umask=0x10,ldlat=3"}, 2)},
    "sandy_bridge": {"cpu": intel("sandybridge", LOADS | STORES, 2)},
    "haswell": {"cpu": intel("haswell", LOADS | HASWELL_STORES)},
    "skylake": {"cpu": intel("skylake", LOADS | HASWELL_STORES)},
    "skylake_guest": {"cpu": intel("skylake", LOADS | HASWELL_STORES, 0)},
    "sapphire_rapids": {"cpu": intel("sapphire_rapids", LOADS | STORES | AUX)},
    "alder_lake": {
        "cpu_core": intel("alderlake_hybrid", LOADS | STORES | AUX, cpus="0-15"),
        "cpu_atom": intel("alderlake_hybrid", ATOM, type=10, cpus="16-23"),
    },
    "panther_lake": {
        "cpu_core": intel("pantherlake_hybrid", LOADS | STORES, format=WIDE_UMASK, cpus="0-3"),
        # Some kernels garble the efficiency cores' events, and leave out their ldlat.
        "cpu_atom": intel(
            "pantherlake_hybrid",
            dict.fromkeys(ATOM, "\x01\x7f"),
            type=10,
            format={"event": "config:0-7", "umask": WIDE_UMASK["umask"]},
            cpus="4-15",
        ),
    },
    "nova_lake": {"cpu_core": intel("novalake_hybrid", LOADS | STORES, cpus="0-3")},
    "zen3": amd(),
    "zen5": amd(l3missonly="config:16", ldlat="config1:0-11", swfilt="config2:0"),
    "zen6": amd(l3missonly="config:16", ldlat="config1:0-11", strmst="config1:12"),
    "neoverse": arm("0-4095"),
    "arm_with_two_kinds": arm("0-3", "4-7"),
    "arm_guest": arm(),
    "stand_in": {"cpu": stand_in()},
    # The dummy software event stands for the helper.
    "stand_in_with_aux": {"cpu": stand_in(**{"mem-loads-aux": "event=0x09"})},
    # Its loads are the timer's ticks, so they have no addresses, as in a KVM guest.
    "stand_in_guest": {"cpu": stand_in(**{"mem-loads": "event=0x00,ldlat=3"})},
    # A type that no kernel has given to a PMU.
    "unopenable": {"cpu": intel("skylake", LOADS | HASWELL_STORES, type=0x7FFFFF)},
    # Without swfilt. `ibs_op/config=2/` is the page-fault event.
    "stand_in_ibs": {"ibs_op": {"type": 1}},
}


def write_tree(path, contents):
    if isinstance(contents, dict):
        path.mkdir(parents=True, exist_ok=True)
        for name, inner in contents.items():
            write_tree(path / name, inner)
    else:
        path.write_text(f"{contents}\n")


def sysfs(directory, pmus, tracepoints=None):
    """Writes the tree of a CPU's name or of given PMUs; returns the environment that selects it."""
    root = directory / "sys"
    write_tree(root / "bus/event_source/devices", CPUS[pmus] if isinstance(pmus, str) else pmus)
    if tracepoints:
        write_tree(root / "kernel/tracing/events", tracepoints)
    return {"SYSFS_PATH": str(root)}
