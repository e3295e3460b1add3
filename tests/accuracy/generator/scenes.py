"""A program is a row of scenes, each a function with one or two hot loops."""

import random

from . import storage
from .loops import RESULT, at, call, indexed_loop, pointer_table, through_table, touches, use, walk
from .program import COUNT, INLINE, NOINLINE, Access, Phase, Program
from .records import Place, any_record, declare, derived_class, plain_record, scalar_member, within
from .storage import BYTES, allocate, construct

SCENE_COUNT = 10


def add_scene(program, body):
    where = program.pick("static", f"static {NOINLINE}", NOINLINE)
    program.calls.append(f"{program.function('void', 'void', body, 'scene', where)}();")


def twice(program, write):
    """Two results that differ only in their names, so that their code is identical."""
    outer, seed, results = program.random, program.random.random(), []
    for _ in range(2):
        program.random = random.Random(seed)
        results.append(write())
    program.random = outer
    return results


def one_array(program, keep=None, kind=""):
    keep = keep or storage.any_storage(program)
    array = keep(program)
    return array.before + walk(program, array, kind + keep.__name__) + array.after


def plain(program):
    add_scene(program, one_array(program))


def twins(program):
    """Their loops can be folded, and at times the functions that own the data too."""
    is_whole = program.chance(0.25)

    def write():
        body = one_array(program, kind="twin ")
        add_scene(program, body + [f"opaque({program.name_count});"] * (not is_whole))

    twice(program, write)


def shared_slot(program):
    def write():
        return one_array(program, storage.local, "shared ")

    first, second = twice(program, write) if program.chance(0.5) else (write(), write())
    shape = program.pick("branches", "scopes", "inlined")
    if shape == "branches":
        body = ["if (which) {", *first, "} else {", *second, "}"]
        name = program.function("void", "long which", body, "scene", NOINLINE)
        program.calls += [f"{name}(opaque(1));", f"{name}(opaque(0));"]
    elif shape == "scopes":
        add_scene(program, ["{", *first, "}", "{", *second, "}"])
    else:
        names = [program.function("void", "void", body, "part", INLINE) for body in (first, second)]
        add_scene(program, [f"{name}();" for name in names])


def reused_block(program):
    """A block holds one type and then another, with or without a free between."""
    if program.chance(0.4):
        parts = twice(program, lambda: one_array(program, storage.heap, "freed "))
        add_scene(program, parts[0] + parts[1])
        return
    old, new, site = any_record(program), any_record(program), program.site()
    size = f"{COUNT} * (sizeof({old.code}) > sizeof({new.code}) ? "
    size += f"sizeof({old.code}) : sizeof({new.code}))"
    first = storage.in_raw_memory(program, old, allocate(program, size, site), [], site)
    second = storage.in_raw_memory(program, new, first.code, [])
    second.site, second.earlier = site, first.before
    body = first.before + walk(program, first, "before reuse")
    body += second.before + walk(program, second, "after reuse")
    add_scene(program, body + [f"free({first.code});"])


def bump_allocator(program, site):
    state, size = program.name("arena"), program.pick(4096, 16384, 65536)
    program.header.append(f"extern char *{state}_next, *{state}_end;")
    program.other.append(f"char *{state}_next, *{state}_end;")
    body = [
        "size = (size + 7) & ~7ul;",
        f"if (size > (size_t)({state}_end - {state}_next)) {{",
        f"{state}_next = (char *)malloc({size} + size); {site}",
        f"{state}_end = {state}_next + {size} + size;",
        "}",
        f"void *result = {state}_next;",
        f"{state}_next += size;",
        "return result;",
    ]
    return program.function("void *", "size_t size", body, "take")


def free_list(program, site, size):
    """Slots of one size, cut from slabs."""
    slot, head = program.name("slot"), program.name("free_slots")
    program.header.append(f"struct {slot} {{ struct {slot} *next; }};")
    program.header.append(f"extern struct {slot} *{head};")
    program.other.append(f"struct {slot} *{head};")
    body = [
        f"size = ({size} + 7) & ~7ul;",
        f"if (!{head}) {{",
        f"char *slab = (char *)malloc(64 * size); {site}",
        "for (int n = 0; n < 64; n++) {",
        f"struct {slot} *slot = (struct {slot} *)(slab + n * size);",
        f"slot->next = {head};",
        f"{head} = slot;",
        "}",
        "}",
        f"struct {slot} *result = {head};",
        f"{head} = result->next;",
        "return result;",
    ]
    return program.function("void *", "size_t size", body, "take")


def pool(program):
    """Objects of two types come from one allocator, in turn."""
    tail = f"long {program.name('m')}; long {program.name('m')}[{program.pick('', '1', '2')}];"
    hot = any_record(program)
    cold = program.pick(any_record, lambda program: declare(program, tail, []))(program)
    site, kind = program.site(), program.pick("arena", "arena", "free list", "malloc")
    if kind == "arena":
        take = bump_allocator(program, site)
    elif kind == "free list":
        take = free_list(program, site, f"sizeof({hot.code}) + sizeof({cold.code})")
    else:
        take = program.function("void *", "size_t size", [f"return malloc(size); {site}"], "take")
    place, pointer = program.pick(*hot.places), program.pick(hot.code, "void")
    accesses = [Access(hot.views(place), site=site, storage=BYTES)]
    if place.is_virtual:
        accesses.append(storage.Array(hot, "", site=site, is_whole=False).vptr_access())
    table, body = pointer_table(program, pointer, accesses)
    for access in accesses:
        access.owners = [table]
    body += [f"for (long k = 0; k < {COUNT}; k++) {{"]
    for record, name in program.pick([(cold, "a"), (hot, "b")], [(hot, "b"), (cold, "a")]):
        body += [f"{record.code} *{name} = ({record.code} *){take}(sizeof *{name}); {site}"]
        body += [construct(record, name, 1), f"opaque((long){name});"]
    body += [f"{table}[k] = b;", touches(0, "b[0]", place, 1)]
    body += ["truth_touches(1, b, 1, 0, 8);"] * place.is_virtual + ["}"]
    program.phases.append(Phase(kind, accesses))
    add_scene(program, body + through_table(program, hot, place, table, pointer))


def packed_buffer(program):
    """Records of varying length follow each other, and the loop may look at the next one."""
    size, site = program.name("m"), program.site()
    text, (place,) = scalar_member(program)
    tail = f"char {program.name('m')}[{program.pick('', '1', '256')}];"
    record = declare(program, f"unsigned int {size}; {text} {tail}", [place])
    length = Place(f".{size}", size, "unsigned int", [("unsigned int", None)])
    code = record.code
    body = [
        f"char *buffer = (char *){allocate(program, COUNT * 96, site)}, *end = buffer; {site}",
        f"memset(buffer, 0, {COUNT * 96});",
        f"for (long k = 0; k <= {COUNT}; k++) {{",
        f"{code} *made = ({code} *)end;",
        f"made->{size} = 24 + 8 * (k * k % 7);",
        touches(0, "made[0]", place, 1),
        touches(1, "made[0]", length, 1),
        f"end += k < {COUNT} ? made->{size} : 0;",
        "}",
    ]
    bytes_of_next = f"(*({place.scalar} *)(next + offsetof({code}, {place.path})))"
    scalar = program.pick(at("(*item)", place), at(f"(*({code} *)next)", place), bytes_of_next)
    loop = [f"{RESULT} sum = 0;", f"for (long n = 0; n < steps / {COUNT}; n++)"]
    loop += ["for (char *next = first; next < end;) {", f"{code} *item = ({code} *)next;"]
    loop += [f"next += item->{size};", use(program, scalar), "}"]
    accesses = [
        Access(record.views(one), site=site, storage=BYTES, owners=["buffer"])
        for one in (place, length)
    ]
    program.phases.append(Phase("packed buffer", accesses))
    body += call(program, "char *first, char *end", "buffer, end", loop)
    add_scene(program, body + ["free(buffer);"])


def tagged_objects(program):
    """Two types start with one header, whose tag says which to cast to."""
    tag, header = program.name("m"), program.name("m")
    base = declare(program, f"long {tag};", [Place(f".{tag}", tag, "long", [("long", None)])])
    is_class = program.is_cpp and program.chance(0.7)

    def write():
        if is_class:
            record = derived_class(program, [base])
            own = [place for place in record.places if place.path != tag]
            return record, program.pick(*own), record.places[-1]
        record = plain_record(program, first=f"{base.code} {header};")
        tag_place = within(base, base.places[0], f".{header}", header)
        return record, program.pick(*record.places), tag_place

    base.code = base.code.removeprefix("struct ") if is_class else base.code
    kinds = twice(program, write) if program.chance(0.5) else [write(), write()]
    accesses, fill, step = [], [], [f"{base.code} *object = table[i];"]
    is_assigned = program.chance(0.7)
    for number, (record, place, tag_place) in enumerate(kinds):
        site, code = program.site(), record.code
        fill += [f"if (k % 2 == {number}) {{"]
        fill += [f"{code} *made = ({code} *)calloc(1, sizeof *made); {site}"]
        fill += [f"{at('made[0]', tag_place)} = {number};", f"object = ({base.code} *)made;"]
        for one in (place, tag_place):
            fill += [touches(len(accesses), "made[0]", one, 1)]
            accesses.append(Access(record.views(one), site=site))
        fill += ["}"]
        step += ["} else {" if number else f"if (object->{tag} == 0) {{"]
        step += [f"{code} *item = ({code} *)object;"] * is_assigned
        step += [f"sum += (long){at('(*item)' if is_assigned else f'(*({code} *)object)', place)};"]
    table, body = pointer_table(program, base.code, accesses)
    for access in accesses:
        access.owners = [table]
    body += [f"for (long k = 0; k < {COUNT}; k++) {{", f"{base.code} *object = 0;", *fill]
    body += [f"{table}[k] = object;", "}"]
    program.phases.append(Phase("tagged objects", accesses))
    loop = indexed_loop(program, step + ["}"])
    add_scene(program, body + call(program, f"{base.code} **table", table, loop))


def intrusive_list(program):
    """The links are inside the records, which the loop gets by subtraction."""
    link, name, following = program.name("rec"), program.name("m"), program.name("m")
    program.header.append(f"struct {link} {{ struct {link} *{following}; }};")
    parts = [scalar_member(program) for _ in range(3)]
    texts = [text for text, _ in parts]
    texts.insert(program.pick(0, 1, 2, 3), f"struct {link} {name};")
    record = declare(program, " ".join(texts), [places[0] for _, places in parts])
    place, site, code = program.pick(*record.places), program.site(), record.code
    link_views = [(record.name, f"{name}.{following}"), (link, following), ("*", None)]
    body = [
        f"struct {link} *head = 0;",
        f"for (long k = 0; k < {COUNT}; k++) {{",
        f"{code} *made = ({code} *)calloc(1, sizeof *made); {site}",
        f"made->{name}.{following} = head;",
        f"head = &made->{name};",
        touches(0, "made[0]", place, 1),
        "truth_touches(1, head, 1, 0, sizeof *head);",
        "}",
    ]
    owner = f"(({code} *)((char *)link - offsetof({code}, {name})))"
    step = [f"{code} *item = {owner};"] * program.chance(0.7)
    step += [use(program, at("(*item)" if step else f"(*{owner})", place))]
    loop = [f"{RESULT} sum = 0;", f"for (long n = 0; n < steps / {COUNT}; n++)"]
    loop += [f"for (struct {link} *link = head; link; link = link->{following}) {{", *step, "}"]
    accesses = [
        Access(record.views(place), site=site, storage=BYTES, owners=["head"]),
        Access(link_views, site=site, owners=["head"]),
    ]
    program.phases.append(Phase("intrusive list", accesses))
    add_scene(program, body + call(program, f"struct {link} *head", "head", loop))


def two_arrays(program):
    """One loop goes over two arrays of different types."""
    arrays = [storage.any_storage(program)(program) for _ in range(2)]
    body, accesses, step = [], [], []
    for array, name in zip(arrays, "ab"):
        place = program.pick(*[place for place in array.record.places if not place.is_virtual])
        body += array.before + [touches(len(accesses), f"{array.code}[0]", place)]
        accesses.append(array.access(array.record.views(place)))
        step.append(use(program, at(f"{name}[i]", place)))
    if program.chance(0.5):
        step = ["if (i & 2) {", step[0], "} else {", step[1], "}"]
    parameters = f"{arrays[0].record.code} *a, {arrays[1].record.code} *b"
    arguments = ", ".join(array.code for array in arrays)
    body += call(program, parameters, arguments, indexed_loop(program, step))
    program.phases.append(Phase("two arrays", accesses))
    add_scene(program, body + arrays[0].after + arrays[1].after)


def constants(program):
    """Two tables have the same bytes."""

    def write():
        name, scalar = program.name("constant"), program.pick("long", "int")
        values = [program.random.randrange(1, 99) for _ in range(program.pick(4, 8, 32))]
        code, step, views = scalar, "", [(scalar, None)]
        if program.chance(0.5):
            member = program.name("m")
            record = declare(program, f"{scalar} {member};", [])
            code, step, views = record.code, f".{member}", [(record.name, member), *views]
        text = ", ".join(f"{{{value}}}" if step else str(value) for value in values)
        program.main.append(f"static const {code} {name}[] = {{{text}}};")
        program.phases.append(Phase("constants", [Access(views, name)]))
        loop = [f"{RESULT} sum = first;", "for (long n = 0; n < steps; n++)"]
        loop += [f"sum += {name}[sum & {len(values) - 1}]{step};"]
        where = program.pick("static", NOINLINE)
        body = call(program, "long first", "opaque(1)", loop, where)
        add_scene(program, ["truth_touches_image(0);", *body])

    twice(program, write)


SCENES = [*[plain] * 8, twins, twins, shared_slot, reused_block, pool, pool, packed_buffer]
SCENES += [tagged_objects, intrusive_list, two_arrays, constants]


def build_command(program):
    compiler = program.pick("gcc", "clang")
    level = program.pick("-O0", "-O1", "-Og", "-O2", "-O2", "-O2", "-O3", "-Os")
    command = [{"gcc": "g++", "clang": "clang++"}[compiler] if program.is_cpp else compiler]
    command += [level, program.pick("-g", "-g", "-gdwarf-4"), "-w"]
    has_lto, is_folded = program.chance(0.3), program.chance(0.3)
    command += ["-flto"] * has_lto + ["-ffunction-sections", "-Wl,--icf=all"] * is_folded
    if has_lto or is_folded:
        command += ["-fuse-ld=lld"] if compiler == "clang" else ["-fuse-ld=gold"] * is_folded
    command += program.pick([], [], ["-fno-pie", "-no-pie"], ["-fPIC"])
    for flag in ("-fno-omit-frame-pointer", "-fmerge-all-constants", "-fno-strict-aliasing"):
        command += [flag] * program.chance(0.2)
    return command


def generate(seed):
    """The program of a seed, and the command that compiles it, less the files."""
    program = Program(seed, is_cpp=seed % 2 == 1)
    command = build_command(program)
    for _ in range(SCENE_COUNT):
        program.pick(*SCENES)(program)
    return program, command
