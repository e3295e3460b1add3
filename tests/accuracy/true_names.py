#!/usr/bin/python3 -B
"""Checks memprof's names against generated programs that know what they touch.

It compiles and records the program of each seed, and judges the samples of its hot loops by the
rule in doc/types.md. It prints how much of their cost is named, and how much of that wrongly.
"""

import argparse
import collections
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from generator.records import VIRTUAL_BASE, VPTR
from generator.scenes import generate

GENERATOR = Path(__file__).resolve().parent / "generator"
TOOLS = ["gcc", "g++", "clang", "clang++", "ld.gold", "ld.lld"]
FIELDS = "comm,cost,kind,ip,addr,variable,alloc_site,type,member,data_path,type_method,unresolved"
FIELDS += ",holder"
NAMES = ["variable", "alloc_site", "type", "member"]
SKIPPED = 77
# The names that the generator gives to hot data.
HOT_NAME = re.compile(r"(rec|global|kept|mine|local|whole|pool|table|constant)\d+")
WRONG, EXACT, SEVERAL, PARTIAL, UNNAMED = "wrong", "exact", "several", "partial", "unnamed"
OWNER, ALIAS = "owner", "alias"


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed in {folder}:\n{done.stderr}")
    return done.stdout


def record(options, files, command, folder):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    sources = [name for name in files if not name.endswith(".h")]
    run([*command, f"-I{GENERATOR}", *sources, "../truth.o", "-o", "program"], folder)
    places = run([options.memprof, "record", *options.record_options, "./program"], folder)
    (folder / "places").write_text(places)


def read_places(folder):
    """For each phase, the (access, first, count, stride, size) that the program told."""
    places = collections.defaultdict(list)
    for line in (folder / "places").read_text().splitlines():
        phase, *place = map(int, line.split())
        places[phase].append(place)
    return places


def site_comments(files):
    """By line. Code with no line is named by its function, which may be inlined into main."""
    comments, function = collections.defaultdict(set), None
    for name, text in files.items():
        lines = text.splitlines()
        for number, line in enumerate(lines, 1):
            start = re.search(r"([a-z]+\d+|main)\(.*\)$", line)
            function = start[1] if start and lines[number] == "{" else function
            for comment in re.findall(r"/\* site\d+ \*/", line):
                for key in (f"{name}:{number}", function, "main"):
                    comments[key].add(comment)
    return comments


def variable_choices(sample):
    """Less their scopes."""
    return [name.split("::")[-1] for name in (sample["variable"] or "").split("|") if name]


def plain_type(name):
    """One spelling for a tag and its typedef, and for each scalar. All pointers are one type."""
    if "*" in name or "vtbl_ptr" in name:
        return "*"
    name = re.sub(r"^(struct|union|class) |(?<=\d)_t$", "", name.strip())
    return re.sub(r"(long|short)( unsigned)? int", r"\2 \1", name).strip()


def member_choices(member):
    """In `u.i|f`, a later choice replaces some of the first one's last steps."""
    if member is None:
        return {None}
    first, *others = re.sub(r"_vptr", VPTR, member).split("|")
    starts = [""] + [first[: dot.end()] for dot in re.finditer(r"\.", first)]
    return {first} | {start + other for start in starts for other in others}


def has_wrong_object(sample, access, index, sites):
    if sample["variable"] and access.variable not in variable_choices(sample):
        return True
    site_choices = (sample["alloc_site"] or "").split("+")[0].split("|")
    if sample["alloc_site"] and not any(access.site in sites[name] for name in site_choices):
        return True
    shown = re.match(r"([\w ]+)\[(\d+)\]", sample["data_path"] or "")
    is_counted = shown and index is not None and plain_type(shown[1]) == access.array
    return bool(is_counted) and int(shown[2]) != index


def verdict_on(sample, access, index, sites):
    if has_wrong_object(sample, access, index, sites):
        return WRONG
    if not sample["type"]:
        return UNNAMED
    types, members = sample["type"].split("|"), member_choices(sample["member"])
    types = set(map(plain_type, types))
    is_anonymous = "(anonymous)" in types
    if is_anonymous:
        # The member's name is unique, so it tells which type is meant.
        types |= {name for name, path in access.views if path}
    given = {(name, member) for name in types for member in members}
    true = given.intersection(access.views)
    if len(members) > 1:
        # A choice among a union's members is not followed into them.
        true = {
            (name, path)
            for name, path in access.views
            for step in re.finditer(r"[.\[]|$", path or "")
            if (name, (path or "")[: step.start()]) in given
        }
    if not true:
        if given.intersection(access.storage):
            return UNNAMED
        is_type_true = any(name == view[0] for name, _ in given for view in access.views)
        return PARTIAL if is_type_true and not sample["member"] else WRONG
    if any("|" in (sample[name] or "") for name in NAMES):
        return SEVERAL
    if is_anonymous:
        return PARTIAL
    ((_, member),) = true
    is_vague = member.endswith(VIRTUAL_BASE) if member else access.views[0][1]
    return PARTIAL if is_vague else EXACT


def access_at(address, places):
    for access, first, count, stride, size in places:
        index, offset = divmod(address - first, stride) if stride else (0, address - first)
        if 0 <= index < count and 0 <= offset < size:
            return access, index
    return None, None


def judge(sample, phase, places, sites):
    """None for a sample that is not about the hot data, such as one of a loop's counter."""
    if sample["kind"] in ("none", "profiler"):
        return None
    names = variable_choices(sample) + [plain_type(sample["type"] or "")]
    claims_hot_data = any(map(HOT_NAME.fullmatch, names))
    if sample["addr"]:
        number, index = access_at(int(sample["addr"], 16), places)
        if number is None:
            return WRONG if claims_hot_data or sample["alloc_site"] else None
        return verdict_on(sample, phase.accesses[number], index, sites)
    verdicts = {verdict_on(sample, access, None, sites) for access in phase.accesses}
    return next(one for one in (EXACT, SEVERAL, PARTIAL, UNNAMED, WRONG) if one in verdicts)


def judge_holder(sample, phase, places):
    """None unless the sample is known to be in a hot heap block."""
    number, _ = access_at(int(sample["addr"] or "0", 16), places)
    if number is None or not phase.accesses[number].site:
        return None
    if not sample["holder"]:
        return UNNAMED
    roots = {re.match(r"\w*", name)[0] for name in sample["holder"].split("|")}
    others = roots.difference(phase.accesses[number].owners)
    lenders = {access.variable for access in phase.accesses}
    if phase.kind == "two arrays" and "ba"[number] in others:
        return WRONG
    # Parameters and cursors have no number.
    if not all(name in lenders or name.isalpha() for name in others):
        return WRONG
    return ALIAS if others else OWNER


def check_seed(options, seed, costs, holders):
    program, command = generate(seed)
    files, folder = program.files(), options.folder / str(seed)
    if not (folder / "places").exists():
        record(options, files, command, folder)
    places, sites, faults = read_places(folder), site_comments(files), collections.Counter()
    for line in run([options.memprof, "script", "--json", "-F", FIELDS], folder).splitlines():
        sample = json.loads(line)
        if not sample.get("comm", "").startswith("phase "):
            continue
        number = int(sample["comm"].split()[1])
        verdict = judge(sample, program.phases[number], places[number], sites)
        if verdict:
            costs[verdict] += sample["cost"]
            costs["samples"] += 1
        if verdict == WRONG:
            faults[number, " ".join(sample[name] or "-" for name in [*NAMES, "type_method"])] += 1
        verdict = judge_holder(sample, program.phases[number], places[number])
        if verdict:
            holders[verdict] += sample["cost"]
        if verdict == WRONG:
            faults[number, f"holder {sample['holder']}"] += 1
    for (number, names), count in faults.items():
        phase = program.phases[number]
        truth = [(one.variable or one.site, *one.owners, *one.views[0]) for one in phase.accesses]
        print(f"seed {seed} ({' '.join(command)}), phase {number} ({phase.kind}):")
        print(f"    {count} samples say {names}; true is {truth}", flush=True)


def check(options):
    options.folder.mkdir(exist_ok=True)
    run(["gcc", "-O1", "-fPIC", "-c", GENERATOR / "truth.c"], options.folder)
    # Releases without bursts have no option to leave them out.
    has_bursts = "--no-bursts" in run([options.memprof, "record", "--help"], options.folder)
    options.record_options = ["--source=timer", "-F", "20000", *["--no-bursts"] * has_bursts]
    costs, holders = collections.Counter(), collections.Counter()
    seeds = [seed for some in options.seeds for seed in some]
    for seed in seeds:
        check_seed(options, seed, costs, holders)
    named = sum(costs[verdict] for verdict in (EXACT, SEVERAL, PARTIAL, WRONG))
    total = named + costs[UNNAMED]
    print(f"{len(seeds)} programs, {costs['samples']} samples of hot data. Of their cost:")
    for verdict in (EXACT, SEVERAL, PARTIAL, UNNAMED, WRONG):
        print(f"  {costs[verdict] / max(total, 1):7.2%} {verdict}")
    share, wrong = named / max(total, 1), costs[WRONG] / max(named, 1)
    print(f"{share:.1%} is named, and {1000 * wrong:.2f} in 1,000 of that is wrong")
    on_heap = max(sum(holders.values()), 1)
    shares = [f"{holders[one] / on_heap:.2%} {one}" for one in (OWNER, ALIAS, UNNAMED, WRONG)]
    print(f"Holders of the cost in heap blocks: {', '.join(shares)}")
    passes = min(share, (holders[OWNER] + holders[ALIAS]) / on_heap) >= options.named
    return 0 if passes and max(wrong, holders[WRONG] / on_heap) < options.wrong else 1


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memprof", type=lambda path: Path(path).resolve())
    parser.add_argument("seeds", type=seed_range, nargs="+", help="such as 7, or 100-199")
    parser.add_argument("--named", type=float, default=0.8, help="the least share that passes")
    parser.add_argument("--wrong", type=float, default=0.001, help="the share that fails")
    parser.add_argument(
        "--folder", type=Path, help="keep the recordings here, and judge again those that are there"
    )
    options = parser.parse_args()
    missing = [tool for tool in TOOLS if not shutil.which(tool)]
    if missing:
        print(f"skipped: {', '.join(missing)} not installed")
        return SKIPPED
    with tempfile.TemporaryDirectory() as scratch:
        options.folder = options.folder or Path(scratch)
        return check(options)


if __name__ == "__main__":
    sys.exit(main())
