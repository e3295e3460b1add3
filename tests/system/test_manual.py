"""The manual keeps up with the code that it names."""

import re

import help_text
from conftest import ROOT

DOC = ROOT / "doc"


def test_every_field_is_described(memprof):
    described = set(re.findall(r"`(\w+)`", (DOC / "fields.md").read_text()))
    fields = set(help_text.fields(memprof))
    assert len(fields) > 30 and fields - described == set()


def test_the_way_of_a_sample_names_functions_that_are_in_their_files():
    steps = re.findall(r"`(\w+)`\s+in\s+`([\w/]+\.c)`", (DOC / "architecture.md").read_text())
    assert len(steps) >= 20
    for function, path in steps:
        assert re.search(rf"^\w.*\b{function}\(", (ROOT / "src" / path).read_text(), re.M), function


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *DOC.glob("*.md"), ROOT / "dwarfvars" / "README.md"]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
