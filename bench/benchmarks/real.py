"""reading memprof's own recordings of real programs, beside perf on the same file"""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Figure, MissingTool, Word

ROUNDS = 5
HZ = 20_000
DATA_KEYS = "symbol,symbol_daddr"
PYTHON_LIBRARY = Path("/usr/lib/python3.11")
PYTHON_BUILD = PYTHON_LIBRARY / "config-3.11d-x86_64-linux-gnu"
FOR_EVER: list[Word] = ["sh", "-c", 'while "$@"; do :; done', "sh"]


def require(bench: Bench, *packages: str) -> None:
    """Without their debug information there would be less to do, and the figures would flatter."""
    installed = bench.run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n")
    for package in packages:
        if f"installed {package}" not in installed.splitlines():
            raise MissingTool(package)


def programs(bench: Bench) -> Iterator[tuple[str, list[Word]]]:
    """Each program's name, and the last arguments of `memprof record` for it."""
    require(bench, "python3.11-dbg", "binutils-x86-64-linux-gnu-dbg", "graphicsmagick-dbg")
    yield "CPython", ["--duration=25", "python3.11-dbg", "-m", "tabnanny", *[PYTHON_LIBRARY] * 20]

    link = "g++ -fuse-ld=gold -static -Wl,--gdb-index,--icf=all,--unresolved-symbols=ignore-all"
    objects = PYTHON_BUILD / "python.o", PYTHON_BUILD / "libpython3.11d.a"
    yield "gold, which is C++", ["--duration=15", *FOR_EVER, *link.split(), *objects]

    convert = "gm benchmark -duration 8 convert logo: -resize 400% -blur 0x4 -rotate 33 null:"
    yield "GraphicsMagick, in threads", [*convert.split()]


def compare(bench: Bench, path: Path) -> Iterator[Figure]:
    def ours(*words: str) -> list[Word]:
        return [bench.memprof, *words, "-i", path]

    def perf(*words: str) -> list[Word]:
        """By default perf would add up callers too, which memprof does only with -g."""
        return ["perf", "report", "-i", path, "--stdio", "--no-children", "--no-inline", *words]

    mem_report = perf("--mem-mode", "-g", "none", "--sort", DATA_KEYS)
    pairs: dict[str, tuple[list[Word], list[Word]]] = {
        f"--sort {DATA_KEYS}": (ours("report", "--sort", DATA_KEYS), mem_report),
        "--sort symbol": (ours("report", "--sort", "symbol"), perf("-g", "none", "-s", "symbol")),
        "the default report, with types": (ours("report"), mem_report),
        "-g --sort symbol": (ours("report", "-g", "--sort", "symbol"), perf("-s", "symbol")),
        "script": (
            ours("script", "-F", "comm,tid,time,addr,ip,symbol"),
            ["perf", "script", "-i", path, "-G", "-F", "comm,tid,time,addr,ip,sym"],
        ),
    }
    for what, commands in pairs.items():
        own, peer = bench.median_usages(ROUNDS, *commands)
        yield Figure(f"  {what}", "s", own.seconds, "perf", peer.seconds)
        if commands[1] is mem_report:
            yield Figure("    its memory", "MB", own.megabytes, "perf", peer.megabytes)


def beside_the_report(bench: Bench, path: Path) -> Iterator[Figure]:
    names = ["export --format=html", "sharing"]
    commands: list[list[Word]] = [
        [bench.memprof, *name.split(), "-i", path] for name in ["report", *names]
    ]
    report, *others = bench.median_usages(ROUNDS, *commands)
    for what, own in zip(names, others):
        yield Figure(f"  {what}", "s", own.seconds, "the default report", report.seconds)


def measure(bench: Bench) -> Iterator[Figure]:
    path = bench.directory / "memprof.data"
    for name, command in programs(bench):
        bench.record("--source", "timer", "-F", HZ, *command)
        heading = json.loads(bench.run(bench.memprof, "report", "--json", "--sort", "pid"))
        samples = heading["recordings"][0]["samples"]
        what = f"{name}: {samples:,} samples"
        yield Figure(what, "MB", path.stat().st_size / 1e6)
        yield from compare(bench, path)
        yield from beside_the_report(bench, path)
