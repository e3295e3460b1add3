"""Each kind of advice on a program that really misses, and on its harmless variants."""

import pytest
from bursts_support import assert_measured, repeated_if_unmeasured

KINDS = {
    "loop_order": "sum_grid",
    "blocking": "transpose",
    "split_struct": "sum_balances",
    "contiguous_nodes": "sum_list",
    "prefetch": "digest_entries",
    "huge_pages": "hop",
}
LARGE_KB, L1_KB = 128 << 10, 16


def advice_for(memprof, program, kind, kilobytes, percent):
    memprof.record("-F", "2000", program, kind, kilobytes, percent)
    report = memprof.report("--symbols", KINDS[kind])
    assert report["rows"]
    return {advice["kind"]: advice for advice in report["advice"]}


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", KINDS)
@repeated_if_unmeasured
def test_advice_is_given_until_it_is_followed(memprof, build, kind):
    program = build("advice_kinds.c")
    advice = advice_for(memprof, program, kind, LARGE_KB, 50)
    assert set(advice) - {"huge_pages"} <= {kind}
    assert_measured(kind in advice)
    assert advice[kind]["data"].startswith("advice_kinds.c:")
    assert advice_for(memprof, program, kind, L1_KB, 20 if kind == "prefetch" else 200) == {}
    mended = advice_for(
        memprof, build("advice_kinds.c", flags="-O2 -g -DMENDED"), kind, LARGE_KB, 50
    )
    # A kernel may have no huge pages to give.
    if kind != "huge_pages" or has_huge_pages(memprof):
        assert kind not in mended


def has_huge_pages(memprof):
    return (memprof.rows("data_page_size", "--symbols", "hop")[0]["data_page_size"] or 0) > 4096


@repeated_if_unmeasured
def test_an_unrolled_loop_has_the_figures_of_its_source(memprof, build):
    program = build("advice_kinds.c", "clang")
    advice = advice_for(memprof, program, "loop_order", LARGE_KB, 50)
    assert_measured("loop_order" in advice)
    assert ", 32,768 bytes a step over 1" in advice["loop_order"]["text"]
