#include "functions.h"

/* The first range is the one that is entered, even where a cold part lies before it. */
static uint64_t entry_of(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr entry = 0;
    if (dwarf_formaddr(dwarf_attr(die, DW_AT_entry_pc, &attribute), &entry) == 0 &&
        !is_discarded(entry))
        return entry;
    struct code_range range = {0};
    return dv_next_code_range(die, &range) ? range.start : 0;
}

/* gfortran names a parallel region after its procedure's symbol. */
static const char *procedure_name(struct dwarfvars *vars, Dwarf_Die die)
{
    const char *name = dv_qualified_name(vars, &die);
    const char *region = name ? strstr(name, "._omp_fn.") : NULL;
    while (region && dv_parent(vars, &die, &die)) {
        const char *host = dwarf_tag(&die) == DW_TAG_subprogram ? dv_name(&die) : NULL;
        if (host && !strchr(host, '.'))
            return dv_format(vars, "%s%s", host, region);
    }
    return name;
}

const struct dwarfvars_function *dv_function(struct dwarfvars *vars, Dwarf_Die *die,
                                             const struct dwarfvars_function *caller)
{
    struct function *function = dv_map_get(&vars->functions, die_key(die));
    if (function)
        return &function->exposed;
    function = NEW(&vars->arena, struct function);
    function->die = *die;
    Dwarf_Die declaration = dv_declaration(vars, die);
    bool is_fortran = dv_is_fortran(vars, &declaration);
    function->exposed = (struct dwarfvars_function){
        .name = is_fortran ? procedure_name(vars, declaration) : dv_qualified_name(vars, die),
        .linkage_name = dv_linkage_name(die),
        .file = dv_source_file(vars, die, DW_AT_decl_file),
        .entry = entry_of(die),
        .caller = caller,
        .call_file = caller ? dv_source_file(vars, die, DW_AT_call_file) : NULL,
        .call_line = caller ? (unsigned)dv_number(die, DW_AT_call_line, 0) : 0,
        .line = dv_decl_line(die),
        .is_fortran = is_fortran,
    };
    dv_map_put(&vars->arena, &vars->functions, die_key(die), function);
    return &function->exposed;
}

const struct dwarfvars_type *dwarfvars_function_result(struct dwarfvars *vars,
                                                       const struct dwarfvars_function *function)
{
    struct function *own = (struct function *)function;
    if (!own->result)
        own->result = dv_type_of(vars, &own->die);
    return own->result;
}

/* An instance may leave out or reorder children, and a declaration may have none, so they come
 * from the first entry that is no instance and has any. */
static type_list *declared_types(struct dwarfvars *vars, Dwarf_Die die, int tag)
{
    type_list *types = NEW(&vars->arena, type_list);
    for (int i = 0; i < MAX_DEPTH && !types->count; i++) {
        if (!dwarf_hasattr(&die, DW_AT_abstract_origin))
            dv_add_child_types(vars, &die, tag, types);
        if (!dv_step_to_origin(vars, &die))
            break;
    }
    return types;
}

const struct dwarfvars_type *dwarfvars_function_parameter(struct dwarfvars *vars,
                                                          const struct dwarfvars_function *function,
                                                          size_t index)
{
    struct function *own = (struct function *)function;
    if (!own->parameters)
        own->parameters = declared_types(vars, own->die, DW_TAG_formal_parameter);
    return POINTER_AT(own->parameters, index);
}

static void add_class_arguments(struct dwarfvars *vars, struct function *function)
{
    Dwarf_Die owner = dv_declaration(vars, &function->die);
    if (!dv_parent(vars, &owner, &owner) || !is_record_tag(dwarf_tag(&owner)))
        return;
    /* rustc repeats them on the method. */
    if (dv_language_of(vars, &owner) == DWARFVARS_FAMILY_RUST && function->arguments->count)
        return;
    const struct dwarfvars_type *type = dv_type(vars, &owner), *argument = NULL;
    for (size_t i = 0; (argument = dwarfvars_type_argument(vars, type, i)); i++)
        PUSH(&vars->arena, function->arguments, argument);
}

const struct dwarfvars_type *dwarfvars_function_argument(struct dwarfvars *vars,
                                                         const struct dwarfvars_function *function,
                                                         size_t index)
{
    struct function *own = (struct function *)function;
    if (!own->arguments) {
        own->arguments = declared_types(vars, own->die, DW_TAG_template_type_parameter);
        add_class_arguments(vars, own);
    }
    return POINTER_AT(own->arguments, index);
}
