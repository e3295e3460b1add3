"""An export appears whole or not at all, replaces only its like, and holds no arguments."""

import gzip
import json
import os
import re
import resource
import signal
import stat
import subprocess

import pytest
from conftest import default_interrupts, require
from export_support import loads_and_stores

NAMES = ["out.html", "out.pb.gz", "out.folded"]
SECRET = "open-sesame"


@pytest.fixture
def recorded(memprof, build):
    loads_and_stores(build).save(memprof)
    return memprof


def files(memprof):
    return {path.name: path.read_bytes() for path in memprof.directory.iterdir() if path.is_file()}


def export_traced(memprof, name, *options):
    """The status of an export whose system calls strace tampers with."""
    require("strace")
    command = ["strace", "-o", "/dev/null", *options, memprof.path, "export", "-o", name]
    memprof.environment["ASAN_OPTIONS"] += ":detect_leaks=0"  # it cannot while traced
    return subprocess.run(
        command, cwd=memprof.directory, env=memprof.environment, preexec_fn=default_interrupts
    ).returncode


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("action, status", [(signal.SIG_IGN, 1), (signal.SIG_DFL, -signal.SIGXFSZ)])
def test_a_full_disk_leaves_what_was_there(recorded, name, action, status):
    def limit_size():
        signal.signal(signal.SIGXFSZ, action)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    for _ in ("no file", "a good file"):
        before = files(recorded)
        done = recorded.run("export", "-o", name, status=status, preexec_fn=limit_size)
        assert status < 0 or f"cannot write {name}: File too large" in done.stderr
        assert files(recorded) == before
        recorded.run("export", "-o", name)


def has_o_tmpfile(directory):
    try:
        os.close(os.open(directory, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_what_was_there(recorded, number):
    recorded.run("export", "-o", "out.html", "-t", "store")
    before = files(recorded)
    assert export_traced(recorded, "out.html", "-e", f"inject=fsync:signal={number:d}") == -number
    after = files(recorded)
    assert before.items() <= after.items()
    assert after == before or (number == signal.SIGKILL and not has_o_tmpfile(recorded.directory))


def test_a_file_system_without_o_tmpfile_is_left_as_clean(recorded):
    refusal = ("-P", ".", "-e", "inject=openat:error=EOPNOTSUPP")
    assert export_traced(recorded, "out.html", *refusal) == 0
    before = files(recorded)
    assert before.keys() == {"perf.data", "out.html"}
    limited = (*refusal, "prlimit", "--fsize=64", "--core=0")
    assert export_traced(recorded, "out.html", *limited) == -signal.SIGXFSZ
    assert files(recorded) == before


@pytest.mark.parametrize("name", NAMES)
def test_a_replaced_export_keeps_its_mode_and_its_link(recorded, name):
    link, real = recorded.directory / name, recorded.directory / "site" / "real"
    real.parent.mkdir()
    link.symlink_to("site/real")
    recorded.run("export", "-o", name, "-t", "store", umask=0o027)
    first = real.read_bytes()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    real.chmod(0o604)
    recorded.run("export", "-o", name, umask=0o077)
    assert stat.S_IMODE(real.stat().st_mode) == 0o604 and real.read_bytes() != first
    assert link.is_symlink() and os.listdir(real.parent) == ["real"]


@pytest.mark.parametrize("name", NAMES)
def test_an_export_replaces_only_its_like(recorded, name):
    others = [
        b"int main(void) { return 0; }\n",
        b"Buy milk; then call 555\nRoom 12\n",
        b"main;work 12\nThat was before the change.\n",
        b"<!DOCTYPE html>\n<title>My own page</title>\n",
        gzip.compress(b"samples of my own"),
        files(recorded)["perf.data"],
    ]
    for other in set(NAMES) - {name}:
        recorded.run("export", "-o", other)
        others.append(files(recorded)[other])
    for content in others:
        (recorded.directory / name).write_bytes(content)
        assert "is not replaced" in recorded.run("export", "-o", name, status=2).stderr
        assert files(recorded)[name] == content
    (recorded.directory / name).write_bytes(b"")
    for filters in (("--pid", "1"), (), ()):
        recorded.run("export", "-o", name, *filters)
    assert files(recorded)[name]


def test_pipes_and_descriptors_are_written_as_they_are(recorded):
    export = ("export", "-f", "folded", "-o")
    whole = recorded.run(*export, "-").stdout
    assert recorded.run(*export, "/dev/stdout").stdout == whole
    os.mkfifo(recorded.directory / "fifo")
    with open(os.open(recorded.directory / "fifo", os.O_RDONLY | os.O_NONBLOCK)) as fifo:
        recorded.run(*export, "fifo")
        assert fifo.read() == whole
    with open(recorded.directory / "log", "a") as log:
        print("earlier", file=log, flush=True)
        recorded.run(*export, f"/dev/fd/{log.fileno()}", pass_fds=[log.fileno()])
    assert files(recorded)["log"].decode() == "earlier\n" + whole


def exported_command(memprof, *options):
    """The page's title, and the formats that hold the secret."""
    texts = {
        kind: memprof.run("export", "-f", kind, *options, text=False).stdout
        for kind in ("html", "pprof", "folded")
    }
    texts["pprof"] = gzip.decompress(texts["pprof"])
    data = re.search(rb'<script id="profile"[^>]*>(.*?)</script>', texts["html"], re.S)[1]
    title = json.loads(data)["recordings"]["rows"][0]["command"]
    assert title.encode() in texts["pprof"]
    return title, {kind for kind, text in texts.items() if SECRET.encode() in text}


@pytest.mark.parametrize(
    "command, program",
    [
        (["/bin/true", f"--password={SECRET}"], "/bin/true"),
        (["env", f"KEY={SECRET}/true", "true", SECRET], "true"),
        (["sh", "-c", f"exec ./a_very_long_program_name {SECRET}"], "a_very_long_pro"),
        (["sh", "-c", f"/bin/true; : {SECRET}", "true"], "sh"),
    ],
)
def test_exports_name_the_program_alone(memprof, command, program):
    (memprof.directory / "a_very_long_program_name").symlink_to("/bin/true")
    memprof.record("--source", "faults", "--no-store", *command, env={"TOKEN": SECRET})
    assert exported_command(memprof) == (program, set())
    assert exported_command(memprof, "--keep-arguments") == (" ".join(command), {"html", "pprof"})


def test_exports_of_perfs_files_name_its_command(memprof, perf):
    perf(
        "record",
        "-N",
        "-o",
        "perf.data",
        "-e",
        "page-faults:u",
        "-c",
        20,
        "-d",
        "true",
        "--",
        SECRET,
    )
    assert exported_command(memprof) == ("true", set())
