"""What perf or habit lets people type: it has its true meaning, or is refused with the reason."""

import json

import help_text
import pytest
from conftest import Memprof
from cpus import sysfs
from elf_image import Image
from perf_data import L3_HITM, Recording


@pytest.fixture(scope="module")
def four(tmp_path_factory, build):
    """Loads on CPUs 0 to 3, half a second apart. The last is in code with no symbol."""
    memprof = Memprof(tmp_path_factory.mktemp("spellings"))
    mcol, recording = Image(build("mcol.c")), Recording()
    mcol.map_into(recording)
    for cpu in range(4):
        ip = mcol.address("mat_column") if cpu < 3 else 0x10
        place = dict(ip=ip, addr=mcol.address("aa"), cpu=cpu, time=(4 + cpu) * 10**9 // 2)
        recording.sample(latency=10**cpu, data_src=L3_HITM, **place)
    recording.save(memprof)
    return memprof


@pytest.mark.parametrize(
    "words, member, value",
    [
        ("record -F 2.5k", "sample_freq", 2500),
        ("record -F 4kHz --stdio -f -T", "sample_freq", 4000),
        ("record -c 10K -m 8MB -D 1s --duration 1m30s", "sample_period", 10**4),
        ("record -c 1M -m 1.5MiB --heap-min-size 1KB", "sample_period", 10**6),
        ("record --call-graph dwarf,8KB", "sample_stack_user", 8192),
        ("mem -t load record --ldlat 50", "config1", "0x32"),
        ("mem record -- -F 3k -a", "sample_freq", 3000),
        ("c2c record -l 64", "config1", "0x40"),
        ("c2c rec -k", "exclude_user", True),
        ("c2c record -u -- -c 2k ./app -c 1", "sample_period", 2000),
    ],
)
def test_record(memprof, words, member, value):
    words = words.split()
    after = 1 + max(words.index(word) for word in ("record", "rec") if word in words)
    words[after:after] = ["--dry-run", "--json"]
    plan = memprof.run(*words, env=sysfs(memprof.directory, "skylake", {})).stdout
    assert json.loads(plan)["events"][0][member] == value


def test_times_and_sizes_of_a_recording(memprof, tasks):
    """Either time would outlast the test, were it taken for seconds."""
    memprof.record("--source", "faults", "-D", "500us", "--duration", "200000us", "sleep", 1000)
    memprof.record("--source", "faults", "-D", "2m", tasks, "touch", 50)
    assert memprof.samples() == []
    assert "at least -m 32K" in memprof.run("record", "-m", "16KiB", "true", status=125).stderr


@pytest.mark.parametrize(
    "words, cpus",
    [
        ("--time 1-2", "23"),
        ("--time 0.5s-1s", "12"),
        ("--time 400-600ms", "1"),
        ("--time 1,1200ms", "2"),
        ("--time 4e-1..1", "12"),
        ("--time 1s-", "23"),
        ("-C 0-1,3", "013"),
        ("-U", "012"),
        ("--percent-limit 5%", "23"),
        ("--percent-limit=0.5%", "123"),
        ("--no-children -f --stdio -n --inline --demangle -g none", "0123"),
        ("-g perf.data", "0123"),
    ],
)
def test_report(four, words, cpus):
    assert "".join(sorted(str(row["cpu"]) for row in four.rows("cpu", *words.split()))) == cpus


def test_perfs_tools(four):
    def output(words):
        return four.run(*words.split()).stdout

    assert output("mem -t load report --stdio") == output("-t load report")
    assert output("c2c report --stdio -d tot -f") == output("sharing") == output("c2c")
    assert "3 of 4 samples" in output("c2c -d mcol")
    assert "The filters keep 0.0%" in output("c2c report -c other")
    assert output("annotate -s mat_column") == output("annotate mat_column")
    assert output("help c2c record") == output("c2c record -h") != output("record -h")


def test_every_command_takes_stdio_and_export_lists_no_json(four):
    for command in help_text.commands(four):
        assert "--stdio" in help_text.long_options(four, command)
    assert not {"--json", "--jsonl"} & set(help_text.long_options(four, "export"))


@pytest.mark.parametrize(
    "words, said",
    [
        ("record -c 1ms true", "-c 1M is a millisecond"),
        ("record -F 2.5 true", "whole number"),
        ("record -m 1.5 true", "whole number"),
        ("record -D -1 true", "one time"),
        ("record -D 10-20,30-40 true", "one time"),
        ("record --duration 1m30 true", "one time"),
        ("record -u root true", "invalid option"),
        ("mem record -p true", "--phys-data"),
        ("mem record -e list", "memprof doctor"),
        ("c2c record -v true", "--dry-run"),
        ("mem", "record or report"),
        ("report --time 10%/2", "no percentages"),
        ("report --time -2", "FROM,TO"),
        ("report --time 2s-1s", "ends before"),
        ("report --children", "-g caller"),
        ("report -g fractal,5", "whole event"),
        ("report -gfolded", "--format folded"),
        ("report -g graph,0.5,10", "--max-stack"),
        ("report -g graph,upward", "'upward'"),
        ("report -g dwarf", "memprof record"),
        ("report -g absent.data", "named with -i"),
        ("mem -D report", "memprof script"),
        ("c2c report -d lcl", "perf's -d lcl"),
        ("sharing --display=rmt", "perf's -d rmt"),
        ("c2c report -c pid,iaddr", "perf's -c pid,iaddr"),
        ("diff -c wdiff:1,2", "perf's -c wdiff"),
        ("export --json", "writes no JSON"),
    ],
)
def test_refusals_say_why(four, words, said):
    done = four.run(*words.split(), status=125 if "record" in words else 2)
    assert said in done.stderr and not done.stdout
