"""A mapping gets the names of the file that was mapped, however that is hidden or imitated."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from conftest import BUILD, Memprof, require, require_sampling, tool, wait_until

FAULTS = ("--source", "faults")
NOBODY = 65534
ONE_ID = "-Wl,--build-id=0x" + "5a" * 20
PAGES = 16


def walker(build, name, flags=""):
    return build("names_walker.c", "gcc", f"-O1 -g -DNAME={name} {flags}")


def walked(memprof, *options, **settings):
    """How many samples have the name and type of each walker's array."""
    samples = memprof.samples(*options, **settings)
    return Counter(
        s["variable"] for s in samples if s["variable"] in ("east", "west") and s["type"]
    )


@pytest.fixture
def rivals(build):
    """One build id, and different code."""
    return walker(build, "east", f"{ONE_ID} -g3"), walker(build, "west", f"{ONE_ID} -O2")


def test_binaries_with_one_build_id_keep_their_own_names(memprof, rivals, tmp_path):
    app = tmp_path / "app"
    for name, program in zip(("east", "west"), rivals):
        shutil.copy(program, app)
        memprof.record(*FAULTS, "-o", name, app)
    for change in (lambda: None, lambda: shutil.copy(rivals[0], app), app.unlink):
        change()
        assert walked(memprof, "-i", "east") == {"east": PAGES}
        assert walked(memprof, "-i", "west") == {"west": PAGES}
    shutil.rmtree(tmp_path / "cache")
    shutil.copy(rivals[0], app)
    assert not walked(memprof, "-i", "west")
    assert "has changed" in memprof.run("report", "-i", "west").stderr


def test_one_path_holds_both_during_a_recording(memprof, rivals):
    script = """for program; do
        cp $program app; ./app
        until cmp -s app cache/memprof/store/*5a || cmp -s app cache/memprof/store/*5a.????
        do sleep 0.01; done
    done"""
    memprof.record(*FAULTS, "--no-heap", "sh", "-c", script, "sh", *rivals)
    assert walked(memprof) == {"east": PAGES, "west": PAGES}
    memprof.run("archive", "-o", "packed")
    shutil.rmtree(memprof.directory / "cache")
    assert walked(memprof, "-i", "packed") == {"east": PAGES, "west": PAGES}


def test_the_debug_file_of_other_code_is_not_read(memprof, rivals, tmp_path):
    tool("objcopy", "--only-keep-debug", rivals[0], tmp_path / "app.debug")
    tool("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", rivals[1], "app", cwd=tmp_path)
    memprof.record(*FAULTS, rivals[0])
    memprof.record(*FAULTS, "./app")
    assert not walked(memprof)
    tool("objcopy", "--only-keep-debug", rivals[1], tmp_path / "app.debug")
    assert walked(memprof) == {"west": PAGES}


@pytest.mark.parametrize("flags", ["", "-no-pie", "-Wl,-z,noseparate-code", "-fuse-ld=lld"])
def test_symfs_without_a_build_id(memprof, perf, build, tmp_path, flags):
    flags += " -Wl,--build-id=none"
    east, west = walker(build, "east", flags), walker(build, "west", flags)
    app, copy = tmp_path / "app", tmp_path / f"root{tmp_path}/app"
    copy.parent.mkdir(parents=True)
    options = ("-o", "perf.data", "-N", "-B", "-e", "page-faults:u", "-c", 1, "-d")
    shutil.copy(east, app)
    shutil.copy(west, copy)
    perf("record", *options, app)
    assert walked(memprof, "--symfs", "root") == {"east": PAGES}

    tool("strip", app)
    shutil.copy(east, copy)
    perf("record", *options, app)
    assert walked(memprof, "--symfs", "root") == {"east": PAGES}
    app.unlink()
    assert walked(memprof, "--symfs", "root") == {"east": PAGES}

    shutil.copy(walker(build, "west", f"{flags} -falign-functions=8192"), copy)
    assert not walked(memprof, "--symfs", "root")
    assert "does not fit" in memprof.run("report", "--symfs", "root").stderr


@pytest.fixture
def user():
    """A memprof that is not root's, since root can open whatever a process has mapped."""
    require_sampling()
    if not os.getuid() and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("ordinary users cannot sample")
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        runner = Memprof(Path(directory))
        runner.path = shutil.copy(runner.path, directory)
        shutil.copy(BUILD / "libmemprof-heap.so", directory)
        yield runner


def as_user():
    return {} if os.getuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}


def is_kept(memprof, binary):
    entries = memprof.directory.glob("cache/memprof/store/*")
    try:
        return any(entry.read_bytes() == binary.read_bytes() for entry in entries)
    except FileNotFoundError:  # one was still being written
        return False


def record_until_kept(user, binary, *arguments):
    """The command must wait for the end of its input."""
    with subprocess.Popen(
        [user.path, "record", "-q", *FAULTS, *arguments],
        cwd=user.directory,
        env=user.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        **as_user(),
    ) as recorder:
        wait_until(lambda: is_kept(user, binary))
    assert recorder.returncode == 0


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize(
    "way, options", [("unlink", []), ("closed_memfd", []), ("memfd", ["--no-heap"])]
)
def test_a_library_that_has_no_path(user, build, way, options, build_id):
    library = walker(build, "east", f"-shared -fPIC -Wl,--build-id={build_id}")
    shutil.copy(library, user.directory / "plugin.so")
    loader = shutil.copy(build("names_loader.c"), user.directory)
    record_until_kept(user, library, *options, loader, "./plugin.so", way)
    assert walked(user, **as_user()) == {"east": PAGES}


@pytest.fixture
def contained(user, build):
    """The command that runs /bin/app in the folder `root`."""
    require("unshare")
    command = ["unshare", "--map-root-user", "--root=root", "/bin/app"]
    if subprocess.run([*command[:2], "true"], **as_user()).returncode:
        pytest.skip("user namespaces are not allowed")
    (user.directory / "root/bin").mkdir(parents=True)
    shutil.copy(walker(build, "east", f"-static {ONE_ID}"), user.directory / "root/bin/app")
    return command


@pytest.mark.parametrize(
    "place", ["bin/app.debug", f"usr/lib/debug/.build-id/5a/{'5a' * 19}.debug"]
)
def test_a_debug_file_inside_a_container(user, contained, place):
    app, debug_file = user.directory / "root/bin/app", user.directory / "root" / place
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", app, debug_file)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", app)
    record_until_kept(user, debug_file, *contained, "wait")
    shutil.rmtree(user.directory / "root")
    assert walked(user, **as_user()) == {"east": PAGES}


def test_a_short_lived_program_in_a_container(user, contained):
    """The recorder misses the first run for certain."""
    run = " ".join(contained)
    script = f"""kill -STOP $PPID; sleep 0.05; {run} & echo $!; wait; kill -CONT $PPID
        for i in $(seq 2000)
        do [ -e cache/memprof/store/*5a5a ] && break; {run}; sleep 0.01; done"""
    first = int(user.record(*FAULTS, "--no-heap", "sh", "-c", script, **as_user()).stdout)
    assert walked(user, "--where", f"pid={first}", **as_user()) == {"east": PAGES}
