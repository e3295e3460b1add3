"""Several ranks, recorded apart and read together."""

import json
import shutil
import socket

import pytest


@pytest.fixture
def ranks(memprof, build):
    for _ in range(3):
        memprof.record("-o", "%h.%p.data", "--source", "faults", build("mcol.c"), 1)
    return sorted(path.name for path in memprof.directory.glob("*.data"))


def test_ranks_merge_by_name_however_they_are_listed(memprof, ranks):
    repeated = [word for name in ranks for word in ("-i", name)]
    where = ["--where", "variable=aa"]
    apart = memprof.rows("recording,pid", *repeated, *where)
    assert sorted(f"{socket.gethostname()}.{row['pid']}.data" for row in apart) == ranks
    (merged,) = memprof.rows("variable", "-i", *ranks, *where)
    assert merged["cost"] == sum(row["cost"] for row in apart)
    assert memprof.run("report", "-i", *ranks).stdout == memprof.run("report", *repeated).stdout


def test_a_name_after_the_recordings_is_still_a_name(memprof, ranks, build):
    shutil.copy(build("mcol.c"), memprof.directory / "elem_t")
    for words in ["-i", *ranks, "elem_t"], ["elem_t", "-i", *ranks]:
        found = json.loads(memprof.run("layout", "--json", *words).stdout)
        assert (len(found["recordings"]), found["types"][0]["type"]) == (3, "elem_t")
    assert "'elem_t'" in memprof.run("report", "-i", *ranks, "elem_t", status=2).stderr
