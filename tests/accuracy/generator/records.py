"""Random structs, unions and classes, each with the list of places in it."""

from dataclasses import dataclass, field, replace

SCALARS = ["long", "long", "unsigned long", "int", "unsigned int", "short", "double", "float"]
SCALARS += ["unsigned char"]
INNER_COUNT = 4
VIRTUAL_BASE, VPTR = "(virtual base)", "(vptr)"


@dataclass
class Place:
    """A scalar in a record."""

    code: str  # what follows the record in an expression; `@` stands for an inner index
    path: str
    scalar: str
    inner: list  # the views of it from the types inside the record
    base: str = None  # the base class that declares it
    is_virtual: bool = False

    def paths(self):
        return [self.path] + [VIRTUAL_BASE] * self.is_virtual


@dataclass
class Record:
    name: str
    code: str  # how the program spells the type
    places: list
    vptr_owners: list = field(default_factory=list)  # the classes that share the vptr at its start
    is_plain: bool = True  # has no base or vptr

    def views(self, place):
        return [(self.name, path) for path in place.paths()] + place.inner


def within(record, place, code, path):
    """The place as seen from a type that has the record as a member."""
    inner = record.views(place)
    return Place(code + place.code, f"{path}.{place.path}", place.scalar, inner)


def scalar_member(program, is_array=False):
    name, scalar = program.name("m"), program.pick(*SCALARS)
    size, index, step = (f"[{INNER_COUNT}]", "[@]", "[]") if is_array else ("", "", "")
    place = Place(f".{name}{index}", name + step, scalar, [(scalar, None)])
    return f"{scalar} {name}{size};", [place]


def member(program, depth):
    """A declaration, and the places in it."""
    kind = program.pick(*["scalar"] * 6, "array", "bits", *["record", "records", "unnamed"] * depth)
    if kind in ("scalar", "array"):
        return scalar_member(program, kind == "array")
    if kind == "bits":
        return f"unsigned {program.name('m')} : 3, {program.name('m')} : 9;", []
    if kind == "unnamed":
        text, places = members(program, 0)
        return f"{program.pick('struct', 'union')} {{ {text} }};", places
    name, inner = program.name("m"), plain_record(program, depth - 1, may_be_union=True)
    if kind == "record":
        places = [within(inner, place, f".{name}", name) for place in inner.places]
        return f"{inner.code} {name};", places
    places = [within(inner, place, f".{name}[@]", f"{name}[]") for place in inner.places]
    return f"{inner.code} {name}[{INNER_COUNT}];", places


def members(program, depth):
    parts = [member(program, depth) for _ in range(program.pick(1, 1, 2, 3))]
    parts.insert(program.pick(0, len(parts)), scalar_member(program))
    return " ".join(text for text, _ in parts), [place for _, some in parts for place in some]


def declare(program, text, places, keyword="struct"):
    name = program.name("rec")
    style = program.pick("tag", "tag", "typedef", "both")
    if style == "tag":
        program.header.append(f"{keyword} {name} {{ {text} }};")
        return Record(name, f"{keyword.split()[0]} {name}", places)
    tag = name if style == "both" else ""
    program.header.append(f"typedef {keyword} {tag} {{ {text} }} {name}_t;")
    return Record(name, f"{name}_t", places)


def plain_record(program, depth=1, may_be_union=False, first=""):
    """`first` declares members that come before the random ones."""
    text, places = members(program, depth)
    keyword = "union" if may_be_union and program.chance(0.25) else "struct"
    return declare(program, f"{first} {text}", places, keyword)


def packed_record(program):
    parts = [scalar_member(program) for _ in range(program.pick(2, 3, 5))]
    text, places = " ".join(text for text, _ in parts), [some[0] for _, some in parts]
    return declare(program, text, places, "struct __attribute__((packed))")


def derived_class(program, bases=(), virtual_bases=(), has_vtable=False):
    name = program.name("rec")
    text, places = members(program, program.pick(0, 0, 1))
    places = [replace(place, base=name) for place in places]
    for base in [*bases, *virtual_bases]:
        for place in base.places:
            is_virtual = place.is_virtual or base in virtual_bases
            places.append(replace(place, inner=base.views(place), is_virtual=is_virtual))
    names = [base.code for base in bases] + [f"virtual {base.code}" for base in virtual_bases]
    if has_vtable:
        text += f" virtual long {program.name('method')}() {{ return 1; }}"
    program.header.append(f"struct {name} {':' * bool(names)} {', '.join(names)} {{ {text} }};")
    owners = next((base.vptr_owners for base in bases if base.vptr_owners), [])
    is_dynamic = owners or has_vtable or virtual_bases
    return Record(name, name, places, [name, *owners] if is_dynamic else [], is_plain=False)


def hierarchy(program):
    def root():
        return derived_class(program, has_vtable=program.chance(0.3))

    shape = program.pick("single", "deep", "multiple", "virtual", "diamond")
    if shape == "single":
        return derived_class(program, [root()], has_vtable=program.chance(0.3))
    if shape == "deep":
        return derived_class(program, [derived_class(program, [root()])])
    if shape == "multiple":
        return derived_class(program, [root(), root()])
    top = root()
    if shape == "virtual":
        return derived_class(program, virtual_bases=[top])
    return derived_class(program, [derived_class(program, virtual_bases=[top]) for _ in range(2)])


def any_record(program, may_be_class=True):
    if program.is_cpp and may_be_class and program.chance(0.5):
        return hierarchy(program)
    if program.chance(0.1):
        return packed_record(program)
    return plain_record(program, program.pick(0, 1, 1, 2), may_be_union=True)
