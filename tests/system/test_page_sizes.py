"""The size of the data's page, in memprof's own recordings."""

from pathlib import Path

import pytest
from conftest import needs_hardware, needs_x86_64, values, wait_until
from test_targets import start_recorder, started

PHASE_MS, KILOBYTES = 600, 65536
SETTING = Path("/sys/kernel/mm/transparent_hugepage/enabled")

pytestmark = [
    needs_x86_64,
    pytest.mark.skipif(
        not SETTING.exists() or "[never]" in SETTING.read_text(),
        reason=needs_hardware("transparent huge pages"),
    ),
]


@pytest.fixture
def program(build):
    return build("page_sizes.c")


def check_sizes(memprof, huge_kilobytes):
    """Both phases use the same addresses, so a size that is looked up late would be wrong."""
    rows = memprof.rows("symbol,data_page_size", "--where", "kind!=stack")
    sizes = {pair for pair in values(rows, "symbol", "data_page_size") if pair[1]}
    assert {size for symbol, size in sizes if symbol == "on_base_pages"} == {4096}
    if int(huge_kilobytes) < KILOBYTES / 2:
        pytest.skip(needs_hardware("free huge pages"))
    found = {size for symbol, size in sizes if symbol == "on_huge_pages"}
    assert 2 << 20 in found and (len(found) == 1 or int(huge_kilobytes) < KILOBYTES)


def test_base_pages_are_told_from_huge_ones(memprof, program):
    check_sizes(memprof, memprof.record(program, PHASE_MS).stdout)


def test_so_they_are_in_a_running_process(memprof, program):
    with started(program, PHASE_MS, "wait") as target:
        with start_recorder(memprof, "-p", target.pid) as recorder:
            wait_until(lambda: recorder.poll() or (memprof.directory / "memprof.data").exists())
            huge_kilobytes, _ = target.communicate("\n", timeout=60)
            assert recorder.wait(60) == 0, recorder.stderr.read()
    check_sizes(memprof, huge_kilobytes)
