#include "variables.h"

/** gfortran puts this before a function's name, for the variable that holds its result. */
#define RESULT_PREFIX "__result_"

static const struct dwarfvars_function *declaring_function(struct dwarfvars *vars, Dwarf_Die *die)
{
    Dwarf_Die at = dv_declaration(vars, die);
    while (dv_parent(vars, &at, &at)) {
        if (dwarf_tag(&at) == DW_TAG_subprogram)
            return dv_function(vars, &at, NULL);
    }
    return NULL;
}

struct variable *dv_new_variable(struct dwarfvars *vars, Dwarf_Die *die, struct scope *scope)
{
    struct variable *variable = NEW(&vars->arena, struct variable);
    struct dwarfvars_variable *exposed = &variable->exposed;
    variable->die = *die;
    variable->scope = scope;
    if (scope)
        exposed->function = dv_scope_function(vars, scope);
    else if (!dwarf_hasattr(die, DW_AT_declaration))
        exposed->function = declaring_function(vars, die);
    exposed->name = exposed->function ? dv_name(die) : dv_qualified_name(vars, die);
    Dwarf_Die declaration = variable->declaration = dv_declaration(vars, die), parent;
    bool is_fortran = dv_is_fortran(vars, &declaration);
    /* LTO describes an array of run-time size again, but in C's terms. */
    exposed->type = dv_type_of(vars, is_fortran && dwarf_hasattr(&declaration, DW_AT_type) &&
                                             declaration.cu != die->cu
                                         ? &declaration
                                         : die);
    if (is_fortran && exposed->name &&
        strncmp(exposed->name, RESULT_PREFIX, strlen(RESULT_PREFIX)) == 0)
        exposed->name += strlen(RESULT_PREFIX);
    exposed->is_external = dv_inherited(die, DW_AT_external, &(Dwarf_Attribute){0});
    exposed->is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter;
    exposed->line = dv_decl_line(die);
    exposed->is_in_common = is_fortran && dv_parent(vars, &declaration, &parent) &&
                            dwarf_tag(&parent) == DW_TAG_common_block;
    return variable;
}

bool dv_is_static(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (dwarf_formblock(dwarf_attr(die, DW_AT_location, &attribute), &block) != 0 || !block.length)
        return false;
    Dwarf_Op first = {.atom = block.data[0]}, last = {.atom = block.data[block.length - 1]};
    /* The last byte may be an operand, and a global in pieces may start with one that is gone. */
    return is_address_op(&first) || first.atom == DW_OP_piece ||
           (is_thread_local_op(&last) && first.atom != DW_OP_fbreg &&
            !dv_register_offset(&first, &(uint64_t){0}, &(uint64_t){0}));
}

/* An instance of an inline function leaves a static's location to the abstract entry. */
static bool location_attribute(struct dwarfvars *vars, Dwarf_Die *die, Dwarf_Attribute *attribute)
{
    Dwarf_Die origin;
    return dwarf_attr(die, DW_AT_location, attribute) ||
           (dv_follow(vars, die, DW_AT_abstract_origin, &origin) && dv_is_static(&origin) &&
            dwarf_attr(&origin, DW_AT_location, attribute));
}

const struct location *dv_location_of(struct dwarfvars *vars, struct variable *variable)
{
    if (variable->location)
        return variable->location;
    struct location *location = variable->location = NEW(&vars->arena, struct location);
    uint64_t size = variable->exposed.type->size;
    Dwarf_Attribute attribute;
    if (location_attribute(vars, &variable->die, &attribute))
        *location = dv_read_location(vars, attribute, variable->scope, size);
    else if (dv_inherited(&variable->die, DW_AT_const_value, &attribute))
        *location = dv_read_constant(vars, attribute, variable->scope, size);
    return location;
}

const struct dwarfvars_piece *
dwarfvars_piece_of(struct dwarfvars *vars, const struct dwarfvars_variable *variable, size_t index)
{
    const struct location *location = dv_location_of(vars, (struct variable *)variable);
    return index < location->pieces.count ? &location->pieces.items[index].exposed : NULL;
}

static bool has_instance_of(struct dwarfvars *vars, struct scope *scope, Dwarf_Die *abstract)
{
    VEC_FOR(die, &scope->declared) {
        Dwarf_Die origin;
        if (dv_follow(vars, die, DW_AT_abstract_origin, &origin) && origin.addr == abstract->addr)
            return true;
    }
    return false;
}

/* What has no name, or one such as gfortran's "A.3", is the compiler's own. An extern declaration
 * is no local. */
static void add_variable(struct dwarfvars *vars, struct scope *scope, Dwarf_Die *die)
{
    const char *name = dv_name(die);
    if (name && !(strchr(name, '.') && dv_is_fortran(vars, die)) &&
        !dwarf_hasattr(die, DW_AT_declaration))
        PUSH(&vars->arena, scope->variables, dv_new_variable(vars, die, scope));
}

static void add_variables(struct dwarfvars *vars, struct scope *scope, variable_list *list)
{
    if (!scope->variables) {
        scope->variables = NEW(&vars->arena, variable_list);
        VEC_FOR(die, &scope->declared)
            add_variable(vars, scope, die);
        Dwarf_Die origin;
        if (dv_follow(vars, &scope->die, DW_AT_abstract_origin, &origin)) {
            FOR_CHILDREN(child, &origin) {
                if (dv_is_static(&child) && !has_instance_of(vars, scope, &child))
                    add_variable(vars, scope, &child);
            }
        }
    }
    VEC_FOR(variable, scope->variables)
        PUSH(&vars->arena, list, *variable);
}

const variable_list *dv_variables_at(struct dwarfvars *vars, struct spot *spot)
{
    if (!spot->variables) {
        spot->variables = NEW(&vars->arena, variable_list);
        for (struct scope *scope = spot->scope; scope; scope = scope->parent)
            add_variables(vars, scope, spot->variables);
    }
    return spot->variables;
}

const struct dwarfvars_variable *dwarfvars_variable_at(struct dwarfvars *vars, uint64_t pc,
                                                       size_t index)
{
    const variable_list *variables = dv_variables_at(vars, dv_spot(vars, pc));
    return index < variables->count ? &variables->items[index]->exposed : NULL;
}

const variable_list *dv_variables_in(struct dwarfvars *vars, struct body *body)
{
    if (!body->variables) {
        body->variables = NEW(&vars->arena, variable_list);
        for (size_t i = body->scopes.count; i--;)
            add_variables(vars, body->scopes.items[i], body->variables);
    }
    return body->variables;
}

const struct dwarfvars_variable *dwarfvars_variable_in(struct dwarfvars *vars, uint64_t pc,
                                                       size_t index)
{
    struct scope *scope = dv_spot(vars, pc)->scope;
    const variable_list *variables = scope ? dv_variables_in(vars, scope->body) : NULL;
    return variables && index < variables->count ? &variables->items[index]->exposed : NULL;
}

const char *dwarfvars_variable_file(struct dwarfvars *vars,
                                    const struct dwarfvars_variable *variable)
{
    return dv_source_file(vars, &((struct variable *)variable)->die, DW_AT_decl_file);
}

int dwarfvars_variable_language(struct dwarfvars *vars, const struct dwarfvars_variable *variable)
{
    return MAX(dv_unit_language(vars, &((struct variable *)variable)->declaration), 0);
}

const char *dwarfvars_variable_producer(struct dwarfvars *vars,
                                        const struct dwarfvars_variable *variable)
{
    Dwarf_Die declaration = dv_declaration(vars, &((struct variable *)variable)->die), unit;
    Dwarf_Attribute attribute;
    if (!dwarf_diecu(&declaration, &unit, NULL, NULL))
        return NULL;
    return dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
}
