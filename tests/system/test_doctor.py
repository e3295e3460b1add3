"""`memprof doctor` says what `record` then does."""

import json

import pytest
from conftest import needs_x86_64, require_sampling
from cpus import stand_in, sysfs
from test_schemas import load, paths_in_schema, paths_in_value, validate


def checks(memprof, *command, **options):
    document = json.loads(memprof.run(*command, "doctor", "--json", **options).stdout)
    return document["source"], {check["name"]: check for check in document["checks"]}


@pytest.mark.parametrize("pmus, best", [("none", "timer"), ({"cpu": stand_in()}, "pebs")])
def test_its_verdicts_are_those_of_record(memprof, pmus, best):
    require_sampling()
    env = sysfs(memprof.directory, pmus)
    source, found = checks(memprof, env=env)
    assert source == best and found[best]["ok"] and not found["ibs"]["ok"]
    for name in ("pebs", "ibs", "timer", "faults", "l3-miss"):
        option = "-e" if name == "l3-miss" else "--source"
        done = memprof.record(option, name, "true", env=env, status=None)
        assert found[name]["ok"] == (done.returncode == 0)
        assert found[name]["ok"] or found[name]["remedy"] in done.stderr
    text = memprof.run("doctor", env=env).stdout
    assert f"will use the source {best}" in text
    assert all(c["detail"] in text and (c["remedy"] or "") in text for c in found.values())


def test_it_fails_and_names_the_remedy_where_nothing_can_be_sampled(memprof, build):
    path, memprof.path = memprof.path, build("record_seccomp.c")
    source, found = checks(memprof, path, status=1)
    assert source is None
    for name in ("timer", "faults", "kernel", "all-cpus"):
        assert not found[name]["ok"] and "--cap-add PERFMON" in found[name]["remedy"]
    assert found["heap"]["ok"] and found["store"]["ok"]


def test_a_store_that_cannot_be_written(memprof):
    store = checks(memprof, env={"XDG_CACHE_HOME": "/proc/absent"}, status=None)[1]["store"]
    assert not store["ok"] and "XDG_CACHE_HOME" in store["remedy"]


@needs_x86_64
def test_it_shows_where_samples_land_as_record_has_kept_that(memprof):
    memprof.record("true")
    assert len(list(memprof.directory.glob("cache/memprof/machine/landing-*"))) == 1
    landing = checks(memprof)[1]["landing"]
    assert "samples land" in landing["detail"] and landing["ok"] != ("cannot" in landing["detail"])


def test_the_self_test_passes_true_sources_and_fails_a_false_one(memprof):
    """The stand-in for PEBS samples page faults, and so sees none of the loops."""
    require_sampling()
    env = sysfs(memprof.directory, {"cpu": stand_in()}) | {"TMPDIR": str(memprof.directory)}
    document = json.loads(memprof.run("doctor", "--self-test", "--json", env=env, status=1).stdout)
    validate(document, load("doctor"))
    assert set(paths_in_schema(load("doctor"))) == set(paths_in_value([document]))
    rows = {(row["source"], row["check"]): row for row in document["self_test"]}
    for check in "chase_far", "stamp_slots", "follow_steps", "cost", "callers":
        assert rows["timer", check]["ok"], rows["timer", check]
    assert rows["faults", "touch_pages"]["ok"] and rows["faults", "count"]["found"] == "256 pages"
    for check in "chase_far", "stamp_slots", "latency", "level":
        assert rows["pebs", check]["ok"] is False
    assert not list(memprof.directory.glob("memprof-self-test*"))
