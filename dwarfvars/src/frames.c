/* What is live at a pc, and which of it is at an address. */
#include "variables.h"

/** gcc keeps a smaller struct in registers where it can. */
#define LARGE_BYTES 32

struct live_list {
    VEC(struct dwarfvars_live) all;
};

struct overlaps {
    VEC(struct dwarfvars_overlap) all;
};

const struct dwarfvars_live *dwarfvars_live_at(struct dwarfvars *vars, uint64_t pc, size_t *count)
{
    struct spot *spot = dv_spot(vars, pc);
    if (!spot->live) {
        spot->live = NEW(&vars->arena, struct live_list);
        const variable_list *variables = dv_variables_at(vars, spot);
        VEC_FOR(variable, variables) {
            const struct location *location = dv_location_of(vars, *variable);
            VEC_FOR(piece, &location->pieces) {
                if (covers(&piece->exposed, pc))
                    PUSH(&vars->arena, &spot->live->all,
                         (struct dwarfvars_live){&(*variable)->exposed, &piece->exposed});
            }
        }
    }
    *count = spot->live->all.count;
    return spot->live->all.items;
}

/* The value that a location gives at the pc, read from memory if that is where it is. */
static bool value_at(struct dwarfvars *vars, const struct location *location, uint64_t pc,
                     const struct dwarfvars_frame *frame, uint64_t *value)
{
    VEC_FOR(found, &location->pieces) {
        const struct dwarfvars_piece *piece = &found->exposed;
        if (!covers(piece, pc) || dwarfvars_evaluate(vars, piece, frame, value) != DWARFVARS_OK)
            continue;
        if (piece->storage == DWARFVARS_AS_VALUE || !piece->size)
            return true;
        return piece->size <= sizeof *value && frame->read &&
               frame->read(frame->context, *value, (unsigned)piece->size, value);
    }
    return false;
}

/* A bound is an expression for its value, or refers to a variable that the compiler made. */
static const struct location *bound_location(struct dwarfvars *vars, struct scope *scope,
                                             Dwarf_Die *range, unsigned name)
{
    uint64_t key = die_key(range) + (name == DW_AT_lower_bound);
    struct location *location = dv_map_get(&vars->bounds, key);
    if (location)
        return location;
    location = NEW(&vars->arena, struct location);
    Dwarf_Attribute attribute;
    Dwarf_Die holder;
    if (!dv_follow(vars, range, name, &holder)) {
        if (dwarf_attr(range, name, &attribute))
            *location = dwarf_formudata(&attribute, &(Dwarf_Word){0}) == 0
                            ? dv_read_constant(vars, attribute, scope, 0)
                            : dv_read_location(vars, attribute, scope, 0);
    } else if (dwarf_attr(&holder, DW_AT_location, &attribute)) {
        *location = dv_read_location(vars, attribute, scope, dv_type_of(vars, &holder)->size);
    }
    dv_map_put(&vars->arena, &vars->bounds, key, location);
    return location;
}

/* 1 where a bound cannot be evaluated. */
static uint64_t run_time_count(struct dwarfvars *vars, struct scope *scope,
                               struct dimension dimension, uint64_t pc,
                               const struct dwarfvars_frame *frame)
{
    Dwarf_Die *range = &dimension.range;
    if (dimension.count || !range->addr)
        return dimension.count ? dimension.count : 1;
    unsigned name = dwarf_hasattr(range, DW_AT_count) ? DW_AT_count : DW_AT_upper_bound;
    uint64_t value = 0;
    if (!value_at(vars, bound_location(vars, scope, range, name), pc, frame, &value))
        return 1;
    if (name == DW_AT_count)
        return value;
    if (!dimension.has_lower &&
        !value_at(vars, bound_location(vars, scope, range, DW_AT_lower_bound), pc, frame,
                  &dimension.lower))
        return 1;
    value += 1 - dimension.lower;
    return value <= INT64_MAX ? value : 0;
}

/* The bytes of a variable-length array, as far as its bounds are known. */
static uint64_t run_time_size(struct dwarfvars *vars, const struct variable *variable, uint64_t pc,
                              const struct dwarfvars_frame *frame)
{
    Dwarf_Die *array = &plain_of(variable->exposed.type)->die;
    uint64_t size = dv_type_of(vars, array)->size;
    struct dimension dimensions[MAX_DEPTH];
    for (size_t i = dv_dimensions(vars, array, dimensions); i--;) {
        if (__builtin_mul_overflow(
                size, run_time_count(vars, variable->scope, dimensions[i], pc, frame), &size))
            return 0;
    }
    return size;
}

/* Both are said to be at one address, and `inner` comes first in the order of scopes. NULL if
 * neither has the better claim.
 *
 * A location list names any place that holds the variable's value, even one that belongs to what it
 * was copied from. So it yields to a variable whose home that is, unless it is a local of an inner
 * block, which may have been given the same slot. */
static const struct variable *owner_of_slot(const struct variable *inner,
                                            const struct variable *outer)
{
    bool is_same_scope = inner->scope == outer->scope;
    if (inner->location->is_list == outer->location->is_list)
        return is_same_scope ? NULL : inner;
    if (!inner->location->is_list)
        return inner;
    return is_same_scope || inner->exposed.is_parameter ? outer : inner;
}

const struct dwarfvars_variable *dwarfvars_local_at(struct dwarfvars *vars, uint64_t pc,
                                                    const struct dwarfvars_frame *frame,
                                                    uint64_t address, uint64_t *offset)
{
    size_t count = 0;
    const struct dwarfvars_live *live = dwarfvars_live_at(vars, pc, &count);
    const struct variable *best = NULL;
    bool is_disputed = false;
    for (size_t i = 0; i < count; i++) {
        const struct variable *variable = (const struct variable *)live[i].variable;
        const struct dwarfvars_piece *piece = live[i].piece;
        uint64_t start = 0, size = piece->size;
        if (variable == best || piece->storage != DWARFVARS_IN_MEMORY ||
            dwarfvars_evaluate(vars, piece, frame, &start) != DWARFVARS_OK || address < start)
            continue;
        if (!size && variable->exposed.type->kind == DWARFVARS_ARRAY)
            size = run_time_size(vars, variable, pc, frame);
        else if (!size && plain_of(variable->exposed.type)->is_incomplete)
            size = 1; /* only its start is certain */
        if (address - start >= size)
            continue;
        const struct variable *owner = best ? owner_of_slot(best, variable) : variable;
        is_disputed = !owner || (is_disputed && owner == best);
        if (owner == variable) {
            best = variable;
            *offset = piece->offset + (address - start);
        }
    }
    return best && !is_disputed ? &best->exposed : NULL;
}

/* The operation of a location that is one register or the frame base, plus an offset; or NULL.
 * Pieces would not do: a scope with no code has none. */
static const Dwarf_Op *home_in_frame(struct variable *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_formblock(dwarf_attr(&variable->die, DW_AT_location, &attribute),
                        &(Dwarf_Block){0}) != 0 ||
        dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1)
        return NULL;
    bool is_register = ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31;
    return is_register || ops->atom == DW_OP_fbreg ? ops : NULL;
}

static bool has_code(struct dwarfvars *vars, struct variable *variable)
{
    Dwarf_Die block;
    return variable->scope->ranges.count && dv_parent(vars, &variable->die, &block) &&
           (block.addr == variable->scope->die.addr || dwarf_tag(&block) != DW_TAG_lexical_block);
}

/* gcc drops the locations in a block that has lost all its code. Variables that share a slot start
 * together, and small ones are seldom in memory at all. */
static bool may_have_lost_slot(struct dwarfvars *vars, Dwarf_Die *die, const struct variable *own,
                               const Dwarf_Op *home)
{
    if (!own->scope->parent || dwarf_tag(die) != DW_TAG_variable || !dv_name(die) ||
        dv_inherited(die, DW_AT_location, &(Dwarf_Attribute){0}) ||
        dv_inherited(die, DW_AT_const_value, &(Dwarf_Attribute){0}) ||
        dwarf_hasattr(die, DW_AT_declaration))
        return false;
    const struct dwarfvars_type *type = dv_type_of(vars, die);
    bool is_large = type->kind == DWARFVARS_ARRAY || (is_record(type) && type->size >= LARGE_BYTES);
    return is_large && type->size && type->size <= -home->number;
}

static bool has_instance(struct dwarfvars *vars, struct scope *call, const Dwarf_Die *abstract)
{
    const struct dwarfvars_function *function = dv_scope_function(vars, call);
    VEC_FOR(variable, dv_variables_in(vars, call->body)) {
        Dwarf_Die origin;
        if ((*variable)->exposed.function == function &&
            dv_follow(vars, &(*variable)->die, DW_AT_abstract_origin, &origin) &&
            origin.addr == abstract->addr)
            return true;
    }
    return false;
}

/* An instance of a function leaves such a block out, and only its abstract entry has it. */
static void add_left_out(struct dwarfvars *vars, struct variable *own, const Dwarf_Op *home,
                         struct scope *call, Dwarf_Die *block, uint64_t *last, int depth)
{
    FOR_CHILDREN(child, block) {
        if (depth >= MAX_NESTING || !advance(last, &child))
            return;
        if (dwarf_tag(&child) == DW_TAG_lexical_block)
            add_left_out(vars, own, home, call, &child, last, depth + 1);
        else if (depth && may_have_lost_slot(vars, &child, own, home) &&
                 !has_instance(vars, call, &child))
            PUSH(&vars->arena, &own->overlaps->all,
                 (struct dwarfvars_overlap){.variable =
                                                &dv_new_variable(vars, &child, call)->exposed});
    }
}

static void add_overlaps(struct dwarfvars *vars, struct variable *own, const Dwarf_Op *home)
{
    VEC_FOR(other, dv_variables_in(vars, own->scope->body)) {
        const Dwarf_Op *place = *other == own ? NULL : home_in_frame(*other);
        if (!place && may_have_lost_slot(vars, &(*other)->die, own, home) &&
            !has_code(vars, *other))
            place = home;
        if (place && place->atom == home->atom &&
            (place->number - home->number < own->exposed.type->size ||
             home->number - place->number < (*other)->exposed.type->size))
            PUSH(&vars->arena, &own->overlaps->all,
                 (struct dwarfvars_overlap){&(*other)->exposed,
                                            (int64_t)(place->number - home->number),
                                            has_code(vars, *other)});
    }
    for (struct scope *scope = own->scope; scope; scope = scope->parent) {
        Dwarf_Die origin;
        if (dv_follow(vars, &scope->die, DW_AT_abstract_origin, &origin) &&
            dwarf_tag(&origin) == DW_TAG_subprogram)
            add_left_out(vars, own, home, scope, &origin, &(uint64_t){0}, 0);
    }
}

const struct dwarfvars_overlap *
dwarfvars_overlaps_of(struct dwarfvars *vars, const struct dwarfvars_variable *local, size_t *count)
{
    struct variable *own = (struct variable *)local;
    if (!own->overlaps) {
        own->overlaps = NEW(&vars->arena, struct overlaps);
        const Dwarf_Op *home = own->scope ? home_in_frame(own) : NULL;
        if (home)
            add_overlaps(vars, own, home);
    }
    *count = own->overlaps->all.count;
    return own->overlaps->all.items;
}
