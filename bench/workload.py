"""The generated recordings that the reading benchmarks share."""

import os
from pathlib import Path

from harness import BUILD, Bench, MissingTool, Word

PYTHON = Path("/usr/bin/python3.11d")
INSTRUCTIONS = 20_000
SAMPLES = 4_000_000
FIRST_KEYS = "symbol,symbol_daddr"


def generator(
    samples: int, stacks: bool, path: Word, program: Path = PYTHON, instructions: int = INSTRUCTIONS
) -> list[Word]:
    if not program.exists():
        raise MissingTool(str(program))
    kind = "stacks" if stacks else "flat"
    return [BUILD / "bench" / "generate_samples", program, instructions, samples, kind, path]


def generate(bench: Bench, stacks: bool = False) -> Path:
    path = bench.directory / ("stacks.data" if stacks else "flat.data")
    bench.run(*generator(SAMPLES, stacks, path))
    # Otherwise it would be written back during the first measurement.
    with path.open("rb") as file:
        os.fsync(file.fileno())
    return path
