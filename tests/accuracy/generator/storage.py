"""The places where a program may keep an array of records."""

import re
from dataclasses import dataclass, field

from .program import COUNT, NOINLINE, Access
from .records import VPTR, Record, any_record, declare, plain_record

BYTES = [("char", None), ("unsigned char", None)]


@dataclass
class Array:
    record: Record
    code: str  # an expression that can be indexed
    before: list = field(default_factory=list)  # statements
    earlier: list = field(default_factory=list)  # those of an array that had the block before
    after: list = field(default_factory=list)
    variable: str = None
    site: str = None
    holder: tuple = None  # the type that has the array as a member, and that member
    storage: list = field(default_factory=list)
    is_whole: bool = True  # the object has nothing before the array

    def access(self, views):
        if self.holder:
            outer, name = self.holder
            own = [path for type_name, path in views if type_name == self.record.name]
            views = [(outer, f"{name}[].{path}") for path in own] + views
        array = (self.variable or self.record.name) if self.is_whole and not self.holder else None
        owners = re.findall(
            r"\b(?:items|block|whole|front)\d+", " ".join(self.earlier + self.before)
        )
        return Access(views, self.variable, self.site, self.storage, array, owners)

    def vptr_access(self):
        return self.access([(name, VPTR) for name in self.record.vptr_owners] + [("*", None)])


def construct(record, code, count=COUNT):
    if record.is_plain:
        return f"memset({code}, 0, {count} * sizeof({record.code}));"
    return f"for (long n = 0; n < {count}; n++) new (&{code}[n]) {record.code}();"


def allocate(program, size, site):
    """An expression for a new block, to stand on a line that ends with `site`."""
    way = program.pick("malloc", "malloc", "calloc", "realloc", "aligned", "wrapper", "out")
    if way == "wrapper":
        body = [f"void *block = malloc(size); {site}", "if (!block) abort();", "return block;"]
    elif way == "out":
        body = ["void *block;", f"if (posix_memalign(&block, 64, size)) abort(); {site}"]
        body += ["return block;"]
    else:
        return {
            "malloc": f"malloc({size})",
            "calloc": f"calloc(1, {size})",
            "realloc": f"realloc(malloc(opaque(24)), {size})",
            "aligned": f"aligned_alloc(16, {size})",
        }[way]
    return f"{program.function('void *', 'size_t size', body, 'allocate')}({size})"


def size_of(record):
    return f"{COUNT} * sizeof({record.code})"


def in_raw_memory(program, record, address, before, site="", **names):
    """The cast is assigned to a variable, or else repeated at each use."""
    code = f"(({record.code} *)({address}))"
    if site or program.chance(0.8):
        pointer = program.name("items")
        before, code = before + [f"{record.code} *{pointer} = {code}; {site}"], pointer
    return Array(record, code, before + [construct(record, code)], site=site or None, **names)


def global_array(program):
    record, name = any_record(program), program.name("global")
    program.main.append(f"{program.pick('', 'static')} {record.code} {name}[{COUNT}];")
    return Array(record, name, variable=name)


def extern_array(program):
    record, name = any_record(program), program.name("global")
    program.header.append(f"extern {record.code} {name}[{program.pick('', COUNT)}];")
    program.other.append(f"{record.code} {name}[{COUNT}];")
    return Array(record, name, variable=name)


def static_local(program):
    record, name = any_record(program), program.name("kept")
    return Array(record, name, [f"static {record.code} {name}[{COUNT}];"], variable=name)


def thread_local(program):
    record, name = any_record(program, may_be_class=False), program.name("mine")
    program.main.append(f"{program.pick('', 'static')} __thread {record.code} {name}[{COUNT}];")
    return Array(record, name, variable=name)


def local(program, count=COUNT):
    record, name = any_record(program), program.name("local")
    before = [f"{record.code} {name}[{count}];", construct(record, name)]
    return Array(record, name, before, variable=name)


def variable_length(program):
    return local(program, f"opaque({COUNT})")


def on_alloca(program):
    record, name = any_record(program), program.name("block")
    return in_raw_memory(program, record, name, [f"void *{name} = alloca({size_of(record)});"])


def heap(program):
    record, site = any_record(program), program.site()
    array = in_raw_memory(program, record, allocate(program, size_of(record), site), [], site)
    array.after = [f"free({array.code});"]
    return array


def untyped_heap(program):
    record, site, name = any_record(program), program.site(), program.name("block")
    before = [f"void *{name} = {allocate(program, size_of(record), site)}; {site}"]
    array = in_raw_memory(program, record, name, before, after=[f"free({name});"])
    array.site = site
    return array


def mapping(program):
    record = any_record(program)
    call = f"mmap(0, {size_of(record)}, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0)"
    name, site = program.name("block"), program.site()
    array = in_raw_memory(program, record, name, [f"void *{name} = {call}; {site}"])
    array.site = site
    return array


def holder_of(program, record, length, keyword="struct", other=""):
    name = program.name("m")
    text = f"long {program.name('m')}; {other} {record.code} {name}[{length}];"
    return declare(program, text, [], keyword), name


def member_array(program):
    """In a struct, or in a union with an array of another type."""
    record, name = any_record(program, may_be_class=False), program.name("whole")
    other = f"{plain_record(program).code} {program.name('m')}[{COUNT}];"
    holder, items = holder_of(program, record, COUNT, program.pick("struct", "union"), other)
    array = Array(record, f"{name}.{items}", variable=name, holder=(holder.name, items))
    array.before = [f"{program.pick('', 'static')} {holder.code} {name};"]
    array.before += [construct(record, array.code)]
    return array


def flexible_array(program):
    record, site, name = any_record(program, False), program.site(), program.name("whole")
    holder, items = holder_of(program, record, program.pick("", "", "0", "1"))
    block = allocate(program, f"sizeof({holder.code}) + {size_of(record)}", site)
    code = f"{name}->{items}"
    before = [f"{holder.code} *{name} = ({holder.code} *){block}; {site}", construct(record, code)]
    return Array(record, code, before, [f"free({name});"], site=site, holder=(holder.name, items))


def behind_other(program):
    """One block holds a header, or an array of another type, and then the array."""
    record, site, name = any_record(program), program.site(), program.name("front")
    front = plain_record(program, first=f"long {program.name('m')};")
    count = program.pick(1, 1, COUNT)
    block = allocate(program, f"{count} * sizeof({front.code}) + {size_of(record)}", site)
    before = [f"{front.code} *{name} = ({front.code} *){block}; {site}"]
    before += [construct(front, name, count)]
    array = in_raw_memory(program, record, f"{name} + {count}", before, is_whole=False)
    array.site, array.after = site, [f"free({name});"]
    return array


def byte_pool(program):
    record, name = any_record(program), program.name("pool")
    size = f"64 + {size_of(record)}"
    declaration = f"{program.pick('char', 'unsigned char')} %s[{size}] __attribute__((aligned(16)))"
    address, storage = name, BYTES
    if program.chance(0.5):
        inner = program.name("m")
        pool = declare(program, f"long {program.name('m')}; {declaration % inner};", [])
        declaration, address = f"{pool.code} %s", f"{name}.{inner}"
        storage = [(pool.name, f"{inner}[]"), *BYTES]
    before = [f"{program.pick('', 'static')} {declaration % name};"]
    names = {"variable": name, "storage": storage, "is_whole": False}
    return in_raw_memory(program, record, f"{address} + {program.pick(0, 64)}", before, **names)


def from_factory(program):
    record, site = any_record(program), program.site()
    block = allocate(program, size_of(record), site)
    body = [f"{record.code} *made = ({record.code} *){block}; {site}", construct(record, "made")]
    where = program.pick("static", NOINLINE)
    make = program.function(f"{record.code} *", "void", body + ["return made;"], "make", where)
    name = program.name("items")
    before = [f"{record.code} *{name} = {make}(); {site}"]
    return Array(record, name, before, [f"free({name});"], site=site)


def new_array(program):
    record, site, name = any_record(program), program.site(), program.name("items")
    before = [f"{record.code} *{name} = new {record.code}[{COUNT}](); {site}"]
    return Array(record, name, before, [f"delete[] {name};"], site=site)


def vector(program):
    record, site, name = any_record(program), program.site(), program.name("items")
    program.includes.append("<vector>")
    before = [f"std::vector<{record.code}> {name}({COUNT}); {site}"]
    return Array(record, f"{name}.data()", before, site=site)


C_STORAGE = [global_array, extern_array, static_local, thread_local, local, variable_length]
C_STORAGE += [on_alloca, heap, heap, untyped_heap, mapping, member_array, flexible_array]
C_STORAGE += [behind_other, byte_pool, from_factory]


def any_storage(program):
    return program.pick(*C_STORAGE, *[new_array, new_array, vector] * program.is_cpp)
