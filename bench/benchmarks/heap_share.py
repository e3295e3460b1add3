"""the shim's share of the timer's samples in programs that allocate much"""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from harness import PROGRAMS, Bench, Figure, Word, in_turns, runnable

ROUNDS = 3
GOAL_PERCENT = 5
TIMER: list[Word] = ["--source", "timer", "-F", 4000]
COMPILE: list[Word] = ["-O2", "-S", "-o", "/dev/null", PROGRAMS / "templates.cpp"]
PACKAGES = [Path("/usr/lib/python3.11", name) for name in ("asyncio", "email", "unittest", "xml")]
REDIS_LOAD = "-q -r 1000000 -n 150000 -P 32 -t set,get,hset,zadd".split()


def record_command(bench: Bench, *command: Word) -> None:
    bench.record(*TIMER, "env", "PYTHONMALLOC=malloc", *runnable(command))


def record_redis(bench: Bench) -> None:
    """The client is not recorded."""
    socket = bench.directory / "redis.socket"
    server = runnable(["redis-server", "--port", 0, "--unixsocket", socket, "--save", ""])
    with subprocess.Popen(
        runnable([bench.memprof, "record", "-q", *TIMER, *server]),
        cwd=bench.directory,
        env=bench.environment,
        stdout=subprocess.DEVNULL,
    ) as recorder:
        try:
            while not socket.exists() and recorder.poll() is None:
                time.sleep(0.01)
            bench.run("redis-benchmark", "-s", socket, *REDIS_LOAD)
            bench.run("redis-cli", "-s", socket, "shutdown")
            recorder.wait()
        finally:
            recorder.terminate()


def shim_percent(bench: Bench, record: Callable[[], None]) -> float:
    record()
    rows = json.loads(bench.run(bench.memprof, "report", "--json", "--sort", "kind"))["rows"]
    samples: dict[str, int] = {row["kind"]: row["samples"] for row in rows}
    return 100 * samples.get("profiler", 0) / sum(samples.values())


def measure(bench: Bench) -> Iterator[Figure]:
    def of(*command: Word) -> Callable[[], None]:
        return partial(record_command, bench, *command)

    programs = {
        "sqlite3": of("sqlite3", ":memory:", f".read '{PROGRAMS / 'orders.sql'}'"),
        "g++": of("g++", *COMPILE),
        "clang++": of("clang++", *COMPILE),
        "CPython, on malloc": of("/usr/bin/python3.11", "-m", "tabnanny", *PACKAGES),
        "Redis": partial(record_redis, bench),
    }
    for name, record in programs.items():
        (shares,) = in_turns(ROUNDS, partial(shim_percent, bench, record))
        yield Figure(name, "%", median(shares), at_most=GOAL_PERCENT)
