"""Hot loops, and the ways in which they get at an array."""

from .program import COUNT, Access, Phase
from .records import INNER_COUNT, declare
from .storage import BYTES

RESULT = "unsigned long"


def at(element, place, index=f"n & {INNER_COUNT - 1}"):
    return element + place.code.replace("@", index)


def touches(number, element, place, count=COUNT, stride=None):
    """A statement that tells the truth about a place in `count` elements from this one on."""
    scalar = at(element, place, "j")
    call = f"truth_touches({number}, &{scalar}, {count}, {stride or f'sizeof {element}'}, "
    call += f"sizeof {scalar});"
    return f"for (int j = 0; j < {INNER_COUNT}; j++) {call}" if "@" in place.code else call


def use(program, scalar):
    """Statements that access the scalar once, and add to `sum`."""
    return program.pick(
        *[f"sum += (long){scalar};"] * 4,
        f"sum += (long)({scalar} += 1); sum &= 0xffff;",
        f"{scalar} = n & 1;",
    )


def indexed_loop(program, step):
    """Runs the statements of `step` with `i` at each element, in no order or in a row."""
    # `sum` feeds the next step, so that nothing is vectorised and the loads are waited for.
    if program.chance(0.7):
        head = [
            "for (long n = 0; n < steps; n++) {",
            f"i = (i * 5 + 1 + sum * 4) & {COUNT - 1};",
        ]
    else:
        head = [
            f"for (long n = 0; n < steps / {COUNT}; n++)",
            f"for (i = 0; i < {COUNT}; i++) {{",
            'sum ^= sum >> 7; __asm__ volatile("" ::: "memory");',
        ]
    return [f"{RESULT} sum = 0, i = 0;", *head, *step, "}"]


def call(program, parameters, arguments, body, where=None):
    """Statements that run the loop in a function of its own, as a phase."""
    body = body + ["return sum;"]
    name = program.function(RESULT, f"{parameters}, long steps", body, where=where)
    if program.chance(0.1):
        pointer = program.name("indirect")
        declaration = f"{RESULT} (*volatile {pointer})({parameters}, long) = {name};"
        return [declaration, f"truth_stop({pointer}({arguments}, truth_start()));"]
    return [f"truth_stop({name}({arguments}, truth_start()));"]


def in_place(program, array, place, accesses):
    loop = indexed_loop(program, [use(program, at(f"{array.code}[i]", place))])
    return ["{", "long steps = truth_start();", *loop, "truth_stop(sum);", "}"]


def by_pointer(program, array, place, accesses):
    loop = indexed_loop(program, [use(program, at("items[i]", place))])
    return call(program, f"{array.record.code} *items", array.code, loop)


def by_element(program, array, place, accesses):
    step = [f"{array.record.code} *item = items + i;", use(program, at("(*item)", place))]
    return call(program, f"{array.record.code} *items", array.code, indexed_loop(program, step))


def by_stepping(program, array, place, accesses):
    code = array.record.code
    head = program.pick(
        f"for ({code} *item = first; item != end; item++) {{",
        f"for ({code} *item = end; item-- != first;) {{",
    )
    loop = [f"{RESULT} sum = 0;", f"for (long n = 0; n < steps / {COUNT}; n++)", head]
    loop += ['sum ^= sum >> 7; __asm__ volatile("" ::: "memory");']
    loop += [use(program, at("(*item)", place)), "}"]
    return call(
        program, f"{code} *first, {code} *end", f"{array.code}, {array.code} + {COUNT}", loop
    )


def by_void_pointer(program, array, place, accesses):
    cast = f"(({array.record.code} *)memory)"
    start = [f"{array.record.code} *items = {cast};"] * program.chance(0.5)
    loop = indexed_loop(program, [use(program, at(f"{'items' if start else cast}[i]", place))])
    return call(program, "void *memory", array.code, start + loop)


def by_bytes(program, array, place, accesses):
    """Generic code, which is told the first place and the stride."""
    accesses[0].storage = accesses[0].storage + BYTES
    step = [use(program, f"(*({place.scalar} *)(bytes + i * stride))")]
    arguments = f"(char *)&{at(f'{array.code}[0]', place, '0')}, sizeof({array.record.code})"
    return call(program, "char *bytes, size_t stride", arguments, indexed_loop(program, step))


def by_accessor(program, array, place, accesses):
    """It takes the class that declares the member, which may be a base."""
    owner = place.base or array.record.code
    mark, item, argument = ("&", "item", "") if program.is_cpp else ("*", "(*item)", "&")
    body = [f"return (long){at(item, place)};"]
    where = program.pick("header", "other")
    get = program.function("long", f"{owner} {mark}item, long n", body, "get", where)
    loop = indexed_loop(program, [f"sum += {get}({argument}items[i], n);"])
    return call(program, f"{array.record.code} *items", array.code, loop)


def by_context(program, array, place, accesses):
    """The pointer is a member of a struct, and may be a `void *` there."""
    name, variable = program.name("m"), program.name("context")
    pointer = program.pick(array.record.code, array.record.code, "void")
    context = declare(program, f"long {program.name('m')}; {pointer} *{name};", [])
    accesses.append(Access([(context.name, name), ("*", None)], variable))
    element = f"(({array.record.code} *)context->{name})[i]"
    loop = indexed_loop(program, [use(program, at(element, place))])
    return [
        f"{context.code} {variable} = {{0, {array.code}}};",
        f"truth_touches({len(accesses) - 1}, &{variable}.{name}, 1, 0, sizeof(void *));",
        *call(program, f"{context.code} *context", f"&{variable}", loop),
    ]


def pointer_table(program, code, accesses):
    """The name of a new array of pointers, and the statements that declare it."""
    name = program.name("table")
    accesses.append(Access([("*", None)], name, array=name))
    return name, [
        f"{program.pick('', 'static')} {code} *{name}[{COUNT}];",
        f"truth_touches({len(accesses) - 1}, {name}, {COUNT}, sizeof(void *), sizeof(void *));",
    ]


def through_table(program, record, place, table, pointer):
    element = f"(*({record.code} *)table[i])"
    step = [use(program, at(element, place))]
    if program.chance(0.5):
        step = [f"{record.code} *item = &{element};", use(program, at("(*item)", place))]
    return call(program, f"{pointer} **table", table, indexed_loop(program, step))


def by_table(program, array, place, accesses):
    pointer = program.pick(array.record.code, array.record.code, "void")
    table, lines = pointer_table(program, pointer, accesses)
    lines += [f"for (long n = 0; n < {COUNT}; n++) {table}[n] = &{array.code}[n];"]
    return lines + through_table(program, array.record, place, table, pointer)


ROUTES = [in_place, in_place, by_pointer, by_pointer, by_element, by_stepping, by_void_pointer]
ROUTES += [by_bytes, by_accessor, by_context, by_table]


def walk(program, array, kind):
    """Statements for a phase that goes over one place in each element."""
    place, route = program.pick(*array.record.places), program.pick(*ROUTES)
    accesses = [array.access(array.record.views(place))]
    lines = [touches(0, f"{array.code}[0]", place)]
    if place.is_virtual:
        accesses.append(array.vptr_access())
        lines.append(f"truth_touches(1, {array.code}, {COUNT}, sizeof({array.record.code}), 8);")
    lines += route(program, array, place, accesses)
    program.phases.append(Phase(f"{kind}, {route.__name__}", accesses))
    return lines
