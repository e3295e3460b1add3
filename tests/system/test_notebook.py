"""The pandas calls of doc/notebooks.md, and doc/notebook.ipynb."""

import io
import json
import os

import pytest
from conftest import BUILD, ROOT, require, require_sampling
from odd_program import odd_program, record_hardware
from perf_data import Recording

pytestmark = pytest.mark.unsanitized
pandas = pytest.importorskip("pandas")


def plain_rows(frame):
    """Python compares an int with a float exactly, so a rounded number differs."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def assert_loads_exactly(text):
    frame = pandas.read_json(io.StringIO(text), lines=True, dtype=False, precise_float=True)
    rows = [json.loads(line) for line in text.splitlines()]
    assert rows and plain_rows(frame) == rows
    return frame


def test_each_main_table_loads_exactly(memprof, build):
    name = record_hardware(memprof, odd_program(build))
    for command in "script", "report", "annotate", "layout", "sharing":
        assert_loads_exactly(memprof.run(command, "--jsonl", "-i", name).stdout)
    assert_loads_exactly(memprof.run("diff", "--jsonl", name, name).stdout)


@pytest.fixture
def large_numbers(memprof):
    recording = Recording()
    recording.comm("007")
    recording.sample(addr=0xFFFFFFFF81000123, time=2**60 + 1, period=2**53 + 1, latency=3)
    recording.sample(addr=0, time=2**61 + 2)
    return recording.save(memprof)


def test_large_numbers_and_names_like_numbers_load_exactly(memprof, large_numbers):
    frame = assert_loads_exactly(memprof.run("script", "--json").stdout)
    assert (frame["addr"][0], frame["comm"][0]) == ("0xffffffff81000123", "007")
    assert (int(frame["cost"][0]), int(frame["time_ns"][1])) == (3 * 2**53 + 3, 2**60 + 1)


def test_a_documents_table_keeps_a_large_number_beside_a_null(memprof, large_numbers):
    document = memprof.report("-i", large_numbers, "-i", Recording().save(memprof, "empty.data"))
    frame = pandas.DataFrame(document["recordings"], dtype=object)
    assert list(frame["start_ns"]) == [2**60 + 1, None]


def test_the_notebook_draws_its_charts(memprof, build, monkeypatch):
    nbformat, nbclient, _, _ = map(
        pytest.importorskip, ["nbformat", "nbclient", "ipykernel", "matplotlib"]
    )
    require("cc")
    require_sampling()
    with_latency = memprof.directory / record_hardware(memprof, odd_program(build))
    settings = dict(HOME=memprof.directory, PATH=f"{BUILD}:{os.environ['PATH']}")
    for name, value in dict(
        memprof.environment, MEMPROF_RECORDING=with_latency, **settings
    ).items():
        monkeypatch.setenv(name, str(value))
    notebook = nbformat.read(ROOT / "doc/notebook.ipynb", as_version=4)
    nbformat.validate(notebook)
    costliest = "print(*(r.dropna(subset=['member'])['type'].iloc[0] for r in reports.values()))"
    notebook.cells.append(nbformat.v4.new_code_cell(costliest))
    nbclient.execute(notebook, cwd=str(ROOT / "doc"), timeout=300)

    outputs = [cell.outputs for cell in notebook.cells if "outputs" in cell]
    *_, members, addresses, behaviour, latencies, types = outputs
    charts = [sum("data" in item for item in cell) for cell in (members, addresses, latencies)]
    assert charts[:2] == [4, 3]
    # The recordings of the notebook's own have a chart if they have latencies.
    printed = "".join(item.get("text", "") for item in latencies)
    assert (
        charts[2] == 3 - printed.count("no sample has a latency")
        and with_latency.name not in printed
    )
    assert "main_pattern" in behaviour[0].data["text/html"]
    assert types[0].text.startswith("elem_t struct order struct odd_type")
