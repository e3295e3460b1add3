#include "skim.h"

#include "forms.h"

#define FIRST_SLOTS 16

struct skimmed_unit {
    struct encoding encoding;
    struct dwarfvars *vars;
    Dwarf_CU *cu;
    const uint8_t *start;
    /* Codes count up from 1, so each is its own hash. */
    const struct abbreviation **slots;
    size_t count, capacity;
};

static inline const uint8_t *pass_attributes(const struct encoding *unit, const uint8_t *at,
                                             const struct abbreviation *abbreviation)
{
    at = pass(unit, at, abbreviation->fixed);
    for (size_t i = 0; i < abbreviation->varying.count; i++) {
        const struct varying_part *part = &abbreviation->varying.items[i];
        at = pass(unit, dv_pass_varying(unit, at, part->form), part->then_fixed);
    }
    return at;
}

static bool is_unit_offset(unsigned form)
{
    return form == DW_FORM_ref1 || form == DW_FORM_ref2 || form == DW_FORM_ref4 ||
           form == DW_FORM_ref8;
}

static struct abbreviation *describe(const struct skimmed_unit *unit, Dwarf_Abbrev *own,
                                     uint64_t code)
{
    struct arena *arena = &unit->vars->arena;
    struct abbreviation *made = NEW(arena, struct abbreviation);
    *made =
        (struct abbreviation){code, .tag = (int)dwarf_getabbrevtag(own),
                              .has_children = dwarf_abbrevhaschildren(own) > 0, .in_libdw = own};
    made->listed_tag = (unsigned)made->tag < LISTED_TAGS ? (uint8_t)made->tag : 0;
    size_t *fixed = &made->fixed;
    unsigned name = 0, form = 0;
    for (size_t i = 0; dwarf_getabbrevattr_data(own, i, &name, &form, NULL, NULL) == 0; i++) {
        if (name < KNOWN_ATTRIBUTES)
            made->attributes[name / 64] |= UINT64_C(1) << name % 64;
        size_t size = dv_size_of_form(&unit->encoding, form);
        made->sibling_size = name == DW_AT_sibling && is_unit_offset(form) ? (uint8_t)size : 0;
        if (size == VARIES) {
            PUSH(arena, &made->varying, (struct varying_part){form, 0});
            fixed = &made->varying.items[made->varying.count - 1].then_fixed;
        } else {
            *fixed += size;
        }
    }
    return made;
}

static inline const struct abbreviation **slot_for(const struct skimmed_unit *unit, uint64_t code)
{
    for (uint64_t at = code;; at++) {
        const struct abbreviation **slot = &unit->slots[at & (unit->capacity - 1)];
        if (!*slot || (*slot)->code == code)
            return slot;
    }
}

static void grow_slots(struct skimmed_unit *unit)
{
    struct skimmed_unit old = *unit;
    unit->capacity = MAX(2 * old.capacity, FIRST_SLOTS);
    unit->slots = dv_allocate(&unit->vars->arena, unit->capacity * sizeof(void *));
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i])
            *slot_for(unit, old.slots[i]->code) = old.slots[i];
    }
}

/* libdw finds the table, wherever a split unit has it, and leaves what it found in the entry. */
static const struct abbreviation *learn(struct skimmed_unit *unit, const uint8_t *entry,
                                        uint64_t code)
{
    Dwarf_Die die = {.addr = (void *)entry, .cu = unit->cu};
    if (dwarf_haschildren(&die) < 0)
        return NULL;
    if (2 * ++unit->count > unit->capacity)
        grow_slots(unit);
    return *slot_for(unit, code) = describe(unit, die.abbrev, code);
}

static inline const struct abbreviation *abbreviation_of(struct skimmed_unit *unit,
                                                         const uint8_t *entry, uint64_t code)
{
    const struct abbreviation *known = *slot_for(unit, code);
    return known ? known : learn(unit, entry, code);
}

static bool reaches(const struct skimmed_unit *unit, uint64_t size)
{
    Dwarf_Die die;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside the section
    void *last = (void *)((uintptr_t)unit->start + size - 1);
    return dwarf_die_addr_die(dwarf_cu_getdwarf(unit->cu), last, &die) && die.cu == unit->cu;
}

/* libdw does not tell where a unit ends, only whether it holds a byte. It has read the length, so
 * that much is there. */
static uint64_t size_of_unit(const struct skimmed_unit *unit)
{
    uint64_t length = read_number(&unit->encoding, unit->start, 4);
    uint64_t most =
        length == LONG_LENGTH ? 12 + read_number(&unit->encoding, unit->start + 4, 8) : 4 + length;
    if (reaches(unit, most))
        return most;
    uint64_t least = 0; /* of a unit that the section cuts short */
    while (most - least > 1) {
        uint64_t middle = least + (most - least) / 2;
        *(reaches(unit, middle) ? &least : &most) = middle;
    }
    return least;
}

static struct skimmed_unit *skimmed_unit_of(struct dwarfvars *vars, Dwarf_CU *cu)
{
    struct skimmed_unit *unit = dv_map_get(&vars->skimmed_units, (uintptr_t)cu);
    Dwarf_Die root;
    if (unit)
        return unit;
    unit = NEW(&vars->arena, struct skimmed_unit);
    *unit = (struct skimmed_unit){.vars = vars, .cu = cu};
    dv_map_put(&vars->arena, &vars->skimmed_units, (uintptr_t)cu, unit);
    grow_slots(unit);
    if (!dwarf_cu_die(cu, &root, &unit->encoding.version, NULL, &unit->encoding.address_size,
                      &unit->encoding.offset_size, NULL, NULL))
        return unit;
    unit->encoding.is_big_endian = is_big_endian(dwarf_getelf(dwarf_cu_getdwarf(cu)));
    unit->start = (const uint8_t *)root.addr - dwarf_cuoffset(&root);
    unit->encoding.end = unit->start + size_of_unit(unit);
    return unit;
}

/* From just behind the attributes; NULL unless the entry says where its children end. */
static inline const uint8_t *sibling_of(const struct skimmed_unit *unit, const uint8_t *at,
                                        const struct abbreviation *abbreviation)
{
    size_t size = abbreviation->sibling_size;
    if (!size || at == unit->encoding.end)
        return NULL;
    uint64_t offset = read_number(&unit->encoding, at - size, size);
    return offset > (size_t)(at - unit->start) ? pass(&unit->encoding, unit->start, offset) : NULL;
}

void dv_skim(struct dwarfvars *vars, Dwarf_Die *parent, const tag_steps steps, skim_visitor *visit,
             void *context)
{
    struct skimmed_unit *unit = parent->addr ? skimmed_unit_of(vars, parent->cu) : NULL;
    if (!unit || !unit->start)
        return;
    const struct encoding *encoding = &unit->encoding;
    /* The parent has the depth -1. What lies deeper than `entered` is passed over. */
    long depth = -1, entered = 0;
    for (const uint8_t *at = parent->addr; at < encoding->end;) {
        const uint8_t *entry = at;
        uint64_t code = *at++;
        if (code >= 0x80)
            at = read_leb128(encoding, entry, &code);
        const struct abbreviation *abbreviation = code ? abbreviation_of(unit, entry, code) : NULL;
        if (!abbreviation) {
            if (code || --depth < 0)
                return;
            continue;
        }
        at = pass_attributes(encoding, at, abbreviation);
        if (depth >= 0 && depth <= entered) {
            uint8_t step = steps[abbreviation->listed_tag];
            Dwarf_Die die = {(void *)entry, unit->cu, .abbrev = abbreviation->in_libdw};
            entered = depth + (step == STEP_VISIT ? visit(context, &die, abbreviation)
                                                  : step == STEP_ENTER);
        }
        if (abbreviation->has_children) {
            const uint8_t *sibling = depth >= entered ? sibling_of(unit, at, abbreviation) : NULL;
            at = sibling ? sibling : at;
            depth += !sibling;
        } else if (depth < 0) {
            return;
        }
    }
}
