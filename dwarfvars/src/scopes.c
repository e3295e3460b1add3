#include "scopes.h"

struct unit_code {
    struct unit *unit;
    range_index bodies;
    VEC(struct body *) all;
    struct map instances; /* the die_key() of a declaration -> die_list; filled when needed */
};

/* Code can be anywhere: a lambda's is inside a class inside a block of another function. */
const tag_steps dv_to_functions = {
    [DW_TAG_subprogram] = STEP_VISIT,       [DW_TAG_lexical_block] = STEP_ENTER,
    [DW_TAG_namespace] = STEP_ENTER,        [DW_TAG_module] = STEP_ENTER,
    [DW_TAG_enumeration_type] = STEP_ENTER, RECORD_STEPS(STEP_ENTER),
};

bool dv_has_code(Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    return (has_attribute(abbreviation, DW_AT_low_pc) ||
            has_attribute(abbreviation, DW_AT_ranges)) &&
           dv_next_code_range(die, &(struct code_range){0});
}

static bool visit_code(struct walk *walk, Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    struct unit_code *code = walk->context;
    if (dv_has_code(die, abbreviation)) {
        struct body *body = NEW(&walk->vars->arena, struct body);
        *body = (struct body){.die = *die, .unit = code->unit};
        dv_add_code_ranges(walk->vars, die, &code->bodies, body);
        PUSH(&walk->vars->arena, &code->all, body);
    }
    return true;
}

static struct unit_code *code_of(struct dwarfvars *vars, struct unit *unit)
{
    if (!unit->code) {
        unit->code = NEW(&vars->arena, struct unit_code);
        unit->code->unit = unit;
        dv_walk_unit(&(struct walk){vars, dv_to_functions, visit_code, .context = unit->code},
                     unit);
        dv_ranges_sort(&unit->code->bodies);
    }
    return unit->code;
}

const range_index *dv_unit_bodies(struct dwarfvars *vars, struct unit *unit)
{
    return &code_of(vars, unit)->bodies;
}

Dwarf_Die *dv_sole_instance(struct dwarfvars *vars, struct unit *unit, Dwarf_Die *function)
{
    struct unit_code *code = code_of(vars, unit);
    if (!code->instances.count) {
        VEC_FOR(body, &code->all) {
            Dwarf_Die declaration = dv_declaration(vars, &(*body)->die);
            die_list *instances = dv_entries_under(vars, &code->instances, die_key(&declaration));
            PUSH(&vars->arena, instances, (*body)->die);
        }
    }
    Dwarf_Die declaration = dv_declaration(vars, function);
    const die_list *instances = dv_map_get(&code->instances, die_key(&declaration));
    if (!instances || instances->count != 1)
        return NULL;
    /* The variants of a constructor or destructor share a declaration. */
    const char *wanted = dv_linkage_name(function), *found = dv_linkage_name(instances->items);
    return wanted && found && strcmp(wanted, found) != 0 ? NULL : instances->items;
}

static struct scope *add_scope(struct dwarfvars *vars, struct body *body, struct scope *parent,
                               Dwarf_Die *die)
{
    struct scope *scope = NEW(&vars->arena, struct scope);
    *scope = (struct scope){*die, body, parent, .depth = parent ? parent->depth + 1 : 0};
    dv_add_code_ranges(vars, die, &scope->ranges, scope);
    VEC_FOR(range, &scope->ranges)
        dv_ranges_add(&vars->arena, &body->scope_ranges, range->start, range->end, scope);
    PUSH(&vars->arena, &body->scopes, scope);
    return scope;
}

/* What is in a block that states no addresses belongs to the scope around it. */
static bool opens_scope(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_inlined_subroutine || dwarf_hasattr(die, DW_AT_low_pc) ||
           dwarf_hasattr(die, DW_AT_ranges);
}

static void read_scope(struct dwarfvars *vars, struct scope *scope, Dwarf_Die *die, uint64_t *last,
                       int depth)
{
    FOR_CHILDREN(child, die) {
        if (depth >= MAX_NESTING || !advance(last, &child))
            return;
        switch (dwarf_tag(&child)) {
        case DW_TAG_variable:
        case DW_TAG_formal_parameter:
            PUSH(&vars->arena, &scope->declared, child);
            break;
        case DW_TAG_call_site:
        case DW_TAG_GNU_call_site:
            PUSH(&vars->arena, &scope->body->call_sites, child);
            break;
        case DW_TAG_inlined_subroutine:
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_GNU_formal_parameter_pack:
            read_scope(vars,
                       opens_scope(&child) ? add_scope(vars, scope->body, scope, &child) : scope,
                       &child, last, depth + 1);
            break;
        default:
            break;
        }
    }
}

static struct scope *innermost_scope(struct dwarfvars *vars, struct body *body, uint64_t pc)
{
    if (!body->scopes.count) {
        read_scope(vars, add_scope(vars, body, NULL, &body->die), &body->die, &(uint64_t){0}, 0);
        dv_ranges_sort(&body->scope_ranges);
    }
    struct scope *innermost = NULL;
    for (size_t i = dv_ranges_up_to(&body->scope_ranges, pc); i--;) {
        const struct range_entry *range = &body->scope_ranges.items[i];
        struct scope *scope = range->value;
        if (pc < range->end && (!innermost || scope->depth > innermost->depth))
            innermost = scope;
    }
    return innermost;
}

const struct dwarfvars_function *dv_scope_function(struct dwarfvars *vars, struct scope *scope)
{
    while (scope->parent && dwarf_tag(&scope->die) != DW_TAG_inlined_subroutine)
        scope = scope->parent;
    return dv_function(vars, &scope->die,
                       scope->parent ? dv_scope_function(vars, scope->parent) : NULL);
}

struct spot *dv_spot(struct dwarfvars *vars, uint64_t pc)
{
    struct spot *spot = dv_map_get(&vars->spots, pc);
    if (spot)
        return spot;
    spot = NEW(&vars->arena, struct spot);
    struct unit *unit = dv_unit_at(vars, pc);
    struct body *body = unit ? dv_ranges_find(&code_of(vars, unit)->bodies, pc) : NULL;
    spot->scope = body ? innermost_scope(vars, body, pc) : NULL;
    spot->function = spot->scope ? dv_scope_function(vars, spot->scope) : NULL;
    dv_map_put(&vars->arena, &vars->spots, pc, spot);
    return spot;
}

const struct dwarfvars_function *dwarfvars_function_at(struct dwarfvars *vars, uint64_t pc)
{
    return dv_spot(vars, pc)->function;
}
