"""The installed tree after it was moved, the .deb, and the help, man pages and completion."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, require, tool
from help_text import commands, fields, long_options, section

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    top = tmp_path_factory.mktemp("installed")
    # That component is everything. Naming it spares the manifest of a real installation.
    tool("cmake", "--install", BUILD, "--component", "Unspecified", "--prefix", top / "first")
    return (top / "first").rename(top / "moved")


def assert_names_heap_members(memprof, build, prefix):
    memprof.path = prefix / "bin/memprof"
    memprof.record("--source", "faults", build("guide_orders.c"), 1)
    row = memprof.rows("type,alloc_site", "--where", "kind=heap")[0]
    assert row["type"] == "struct order" and row["alloc_site"].startswith("guide_orders.c:")
    preloaded = memprof.record("printenv", "LD_PRELOAD").stdout.strip()
    assert Path(preloaded).resolve() == prefix / "lib/memprof/libmemprof-heap.so"


def test_the_moved_program_uses_its_own_shim(memprof, build, tree):
    assert_names_heap_members(memprof, build, tree)


def test_a_prefix_with_a_space_works(memprof, build, tree):
    assert_names_heap_members(memprof, build, shutil.copytree(tree, memprof.directory / "my tools"))


@pytest.mark.unsanitized
def test_an_outside_program_builds_against_the_moved_library(tree, tmp_path):
    (description,) = tree.rglob("dwarfvars.pc")
    search = dict(os.environ, PKG_CONFIG_PATH=str(description.parent))
    flags = tool("pkg-config", "--cflags", "--libs", "dwarfvars", env=search).split()
    source, query = tree / "share/doc/memprof/dwarfvars/example/query.c", tmp_path / "query"
    tool("gcc", "-g", source, "-o", query, *flags)
    assert "struct dwarfvars_type.name" in tool(query, query, "type", "dwarfvars_type", "0")


def test_the_header_for_pools_is_installed(tree):
    source = ROOT / "tests/programs/heap_pool_strict.c"
    tool("gcc", "-fsyntax-only", "-nostdinc", f"-I{tree}/include", source)


def test_the_schemas_and_the_manual_are_installed(tree):
    for folder, place in ("schemas", "share/memprof"), ("doc", "share/doc/memprof"):
        wanted = {path.name for path in (ROOT / folder).glob("[!.]*")}
        assert set(os.listdir(tree / place / folder)) == wanted


@pytest.mark.unsanitized
def test_obstacks_come_from_glibc(memprof):
    """dwarfvars is compiled for glibc's obstacks, and libiberty has others of the same name."""
    assert set(re.findall(r" (\w) _obstack_", tool("nm", memprof.path))) == {"U"}


@pytest.mark.unsanitized
def test_the_deb_works_and_depends_on_what_it_links(memprof, build, tmp_path):
    require("dpkg-shlibdeps", "file")
    tool("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("memprof_*.deb")
    version = tool("dpkg-deb", "--field", package, "Version")
    assert memprof.run("--version").stdout == f"memprof {version}"
    depends = tool("dpkg-deb", "--field", package, "Depends")
    linked = re.findall(r"NEEDED.*\[(.*)]", tool("readelf", "--dynamic", memprof.path))
    owners = re.findall(r"^([^: ]+):", tool("dpkg-query", "-S", *(f"*/{n}" for n in linked)), re.M)
    assert {item.split()[0] for item in depends.split(",")} >= {
        owner for owner in owners if not re.match(r"lib(32|x32)|libc6-", owner)
    }
    tool("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_names_heap_members(memprof, build, tmp_path / "root/usr")


def test_every_command_has_help_with_examples_that_use_its_options(memprof):
    for command in commands(memprof):
        text = memprof.run(command, "--help").stdout
        assert memprof.run("help", command).stdout == memprof.run(command, "-h").stdout == text
        assert memprof.run(command, "--version").stdout == memprof.run("--version").stdout
        examples = "\n".join(section(text, "Examples"))
        assert examples.startswith("  memprof ")
        assert set(re.findall(r" (--[-a-z]+)", examples)) <= set(long_options(memprof, command))


def test_man_pages_say_all_that_the_help_says(memprof, tree):
    require("man")
    search = dict(os.environ, MANPATH=str(tree / "share/man"), MANWIDTH="2000", LC_ALL="C")

    def page(name):
        done = subprocess.run(["man", "--warnings", name], env=search, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    for command in commands(memprof):
        words = set(page(f"memprof-{command}").lower().replace(":", "").split())
        text = memprof.run(command, "--help", env={"ARGP_HELP_FMT": "no-dup-args-note"}).stdout
        assert set(text.lower().replace(":", "").split()) - words <= {"usage", "or"}
        assert f"memprof-{command}(1)" in page("memprof")
    assert page("memprof-c2c") == page("memprof-sharing")


@pytest.fixture
def complete(memprof, tree):
    """What Tab offers at the end of a line."""
    if not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")

    def offers(line):
        words = re.findall(r"[^ =:]+|[=:]", line) + [""] * line.endswith(" ")
        script = f"""
            source {BASH_COMPLETION}
            source {tree}/share/bash-completion/completions/memprof
            compopt() {{ :; }}
            COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)} COMP_CWORD={len(words) - 1}
            COMP_WORDS=({shlex.join(words)})
            _memprof memprof
            echo "${{COMPREPLY[@]}}"
        """
        path = dict(memprof.environment, PATH=f"{tree}/bin:{os.environ['PATH']}")
        return sorted(set(tool("bash", "-c", script, env=path, cwd=memprof.directory).split()))

    return offers


def test_completion_offers_every_command_option_and_field(memprof, complete):
    assert complete("memprof ") == complete("memprof help ") == sorted(commands(memprof))
    assert complete("memprof report --sort ") == sorted(fields(memprof))
    for command in commands(memprof):
        assert complete(f"memprof {command} --") == sorted(long_options(memprof, command))


@pytest.mark.parametrize(
    "line, offers",
    [
        ("-t load rep", "report"),
        ("-t ", "load store"),
        ("-i a.data c2c --acc", "--accesses"),
        ("rep -s symbol,alloc_f", "symbol,alloc_function"),
        ("script --fields=+phys", "+phys_addr"),
        ("layout --where kin", "kind="),
        ("export --format=p", "pprof"),
        ("rec --call-graph ", "dwarf fp lbr none"),
        ("rec -F 99 --source t", "timer"),
        ("rec -o a.", "a.data"),
        ("rec -F ", ""),
        ("rec -F 99 printen", "printenv"),
        ("rec --source=timer -e cycles:u -- printen", "printenv"),
        ("diff a.data a.", "a.data"),
        ("mem re", "record report"),
        ("c2c record --ldl", "--ldlat"),
        ("c2c report --acc", "--accesses"),
        ("report --call-graph=calle", "callee caller"),
    ],
)
def test_completion_of_values(memprof, complete, line, offers):
    (memprof.directory / "a.data").touch()
    assert complete(f"memprof {line}") == offers.split()
