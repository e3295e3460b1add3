"""What the benchmarks share: building and running programs, taking turns, and figures."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("MEMPROF_BUILD", ROOT / "build")).resolve()
PROGRAMS = ROOT / "bench" / "programs"

Word = str | int | Path


class MissingTool(Exception):
    """The benchmark cannot run here."""


def rounded(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 10 else f"{value:.1f}"


@dataclass(frozen=True, order=True)
class Usage:
    """What one run of a command took."""

    seconds: float
    cpu_seconds: float
    megabytes: float  # resident, at most


@dataclass(frozen=True)
class Figure:
    """A measurement, beside a peer's from the same run."""

    what: str
    unit: str
    value: float
    peer: str | None = None
    peer_value: float = 0
    at_most: float | None = None

    @property
    def meets_goal(self) -> bool:
        return self.at_most is None or self.value <= self.at_most

    def __str__(self) -> str:
        line = f"{self.what:<48} {rounded(self.value):>8} {self.unit:<3}"
        if self.peer:
            line += f" {self.peer}: {rounded(self.peer_value)} {self.unit}"
        if self.peer and self.value > 0:
            line += f" (ratio {self.peer_value / self.value:.2f})"
        if self.at_most is None:
            return line
        return f"{line}; goal of {rounded(self.at_most)} {'met' if self.meets_goal else 'MISSED'}"


def runnable(command: Sequence[Word]) -> list[str]:
    words = [str(word) for word in command]
    if not shutil.which(words[0]):
        raise MissingTool(words[0])
    return words


@dataclass(frozen=True)
class Bench:
    """A directory to work in, which also holds the binary store."""

    directory: Path
    memprof: Path = BUILD / "memprof"

    @property
    def environment(self) -> dict[str, str]:
        return dict(os.environ, XDG_CACHE_HOME=str(self.directory / "cache"))

    def run(self, *command: Word) -> str:
        """Returns what the command printed."""
        words = runnable(command)
        done = subprocess.run(
            words, cwd=self.directory, env=self.environment, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr}")
        return done.stdout

    def usage(self, *command: Word, fed_by: Sequence[Word] = ("true",)) -> Usage:
        """Runs the command on what another one prints, and discards its output."""
        words = runnable(command)
        with (
            subprocess.Popen(runnable(fed_by), stdout=subprocess.PIPE) as feeder,
            tempfile.TemporaryFile("w+") as errors,
        ):
            start = time.monotonic()
            process = subprocess.Popen(
                words,
                cwd=self.directory,
                env=self.environment,
                stdin=feeder.stdout,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
            _, process.returncode, used = os.wait4(process.pid, 0)
            seconds = time.monotonic() - start
            if process.returncode:
                errors.seek(0)
                raise RuntimeError(f"{' '.join(words)} failed:\n{errors.read()}")
        if feeder.returncode:
            raise RuntimeError(f"{fed_by[0]} failed")
        return Usage(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)

    def median_usage(self, rounds: int, *command: Word) -> Usage:
        """That of the run whose time is the median."""
        return self.median_usages(rounds, command)[0]

    def median_usages(self, rounds: int, *commands: Sequence[Word]) -> list[Usage]:
        """Likewise for each command. They take turns, as the machine's speed drifts."""
        usages = [[self.usage(*command) for command in commands] for _ in range(rounds)]
        return [sorted(column)[rounds // 2] for column in zip(*usages)]

    def record(self, *arguments: Word) -> str:
        return self.run(self.memprof, "record", "-q", *arguments)

    def compile(self, source: str, *flags: str) -> Path:
        """Builds a file of bench/programs."""
        program = self.directory / Path(source).stem
        self.run("cc", "-O2", "-g", PROGRAMS / source, "-o", program, *flags)
        return program


def in_turns(rounds: int, *trials: Callable[[], float]) -> list[list[float]]:
    """Each trial's results. Taking turns spreads a change in the machine's load over them all."""
    results = [[trial() for trial in trials] for _ in range(rounds)]
    return [list(column) for column in zip(*results)]


def median_excess(values: Sequence[float], baselines: Sequence[float]) -> float:
    """The median of how much each value exceeds the baseline of its own round."""
    return statistics.median(value - baseline for value, baseline in zip(values, baselines))


def median_excess_percent(values: Sequence[float], baselines: Sequence[float]) -> float:
    return 100 * statistics.median(value / base - 1 for value, base in zip(values, baselines))
