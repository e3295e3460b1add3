"""A recording of each released format version must read as it did when it was made.

Each folder of tests/formats has one of tests/programs/kinds.c, that program under root/, and the
rows to expect. These files are never regenerated. That of arm64 was recorded in QEMU.
"""

import json

import pytest

from conftest import ROOT

VERSIONS = sorted((ROOT / "tests" / "formats").iterdir())
KEYS = "symbol,srcline,op,addr_method,kind,data,type,member,alloc_size,stack_status"


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_released_recording_reads_whole(memprof, folder):
    expected = json.loads((folder / "expected.json").read_text())
    options = ("-i", folder / "kinds.data", "--symfs", folder / "root", "--dsos", "kinds")
    report = memprof.report("--sort", KEYS, *options)
    samples = {event["name"]: event["unfiltered_samples"] for event in report["events"]}
    assert samples == expected["samples"]
    rows = [{field: row[field] for field in expected["rows"][0]} for row in report["rows"]]
    assert rows == expected["rows"]
    for sample in memprof.samples("--symbols", "count_hits", *options):
        assert [frame["symbol"] for frame in sample["stack"][:2]] == ["count_hits", "main"]
