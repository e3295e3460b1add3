#include "types.h"

static const struct type void_type = {
    .exposed = {.name = "void", .kind = DWARFVARS_VOID, .plain = &void_type.exposed},
    .alignment = 1,
};
static const struct type unknown_type = {
    .exposed = {.name = "(unknown)", .kind = DWARFVARS_OTHER, .plain = &unknown_type.exposed},
    .alignment = 1,
};

static const struct dwarfvars_type *make_type(struct dwarfvars *vars, Dwarf_Die die, int depth);

bool dv_unqualify(struct dwarfvars *vars, Dwarf_Die *die)
{
    for (int i = 0; i < MAX_DEPTH && die->addr; i++) {
        switch (dwarf_tag(die)) {
        case DW_TAG_const_type:
        case DW_TAG_volatile_type:
        case DW_TAG_restrict_type:
        case DW_TAG_atomic_type:
        case DW_TAG_immutable_type:
        case DW_TAG_packed_type:
        case DW_TAG_shared_type:
            if (!dv_type_entry(vars, die, die))
                return false;
            break;
        default:
            dv_follow(vars, die, DW_AT_signature, die);
            return true;
        }
    }
    die->addr = NULL;
    return true;
}

static const struct dwarfvars_type *make_type_of(struct dwarfvars *vars, Dwarf_Die *die, int depth)
{
    Dwarf_Die type;
    return dv_type_entry(vars, die, &type) ? make_type(vars, type, depth + 1) : &void_type.exposed;
}

static struct type *new_type(struct dwarfvars *vars, Dwarf_Die *die, size_t skipped)
{
    struct type *type = NEW(&vars->arena, struct type);
    type->owner = vars;
    type->die = *die;
    type->exposed.name = dv_type_name(vars, die, skipped);
    type->exposed.kind = DWARFVARS_OTHER;
    type->exposed.plain = &type->exposed;
    type->exposed.is_fortran = dv_is_fortran(vars, die);
    return type;
}

static const char *any_subscripts(struct dwarfvars *vars, size_t rank)
{
    const char *list = ":";
    while (--rank)
        list = dv_format(vars, "%s,:", list);
    return dv_format(vars, "(%s)", list);
}

/* Fortran's first subscript takes the shortest steps, and so is that of the innermost array. */
static void describe_array(struct dwarfvars *vars, struct type *outermost, int depth)
{
    const struct dwarfvars_type *element = make_type_of(vars, &outermost->die, depth);
    struct dimension dimensions[MAX_DEPTH];
    size_t rank = dv_dimensions(vars, &outermost->die, dimensions);
    bool is_fortran = dv_is_fortran_array(vars, &outermost->die);
    bool may_have_gaps = dwarf_hasattr(&outermost->die, DW_AT_data_location);
    for (size_t i = rank; i--;) {
        const struct dimension *dimension = &dimensions[is_fortran ? rank - 1 - i : i];
        struct type *array = i ? new_type(vars, &outermost->die, i) : outermost;
        array->exposed.kind = DWARFVARS_ARRAY;
        array->exposed.count = may_have_gaps ? 0 : dimension->count;
        array->exposed.subscripts = !is_fortran ? "[]" : i ? "" : any_subscripts(vars, rank);
        array->exposed.is_fortran = is_fortran;
        array->target = element;
        array->rank = is_fortran ? rank - i : 1;
        array->lower = is_fortran ? dimension->lower : 0;
        array->has_lower = !is_fortran || (dimension->has_lower && !may_have_gaps);
        if (__builtin_mul_overflow(array->exposed.count, element->size, &array->exposed.size))
            array->exposed.size = 0;
        element = &array->exposed;
    }
}

static enum dwarfvars_kind base_kind(Dwarf_Die *die)
{
    switch (dv_number(die, DW_AT_encoding, 0)) {
    case DW_ATE_float:
    case DW_ATE_complex_float:
    case DW_ATE_imaginary_float:
    case DW_ATE_decimal_float:
        return DWARFVARS_FLOAT;
    default:
        /* Rust's () and ! are base types without bytes. */
        return dv_number(die, DW_AT_byte_size, 1) ? DWARFVARS_INTEGER : DWARFVARS_VOID;
    }
}

static uint64_t address_size(Dwarf_Die *die)
{
    uint8_t size = 0;
    dwarf_cu_info(die->cu, NULL, NULL, NULL, NULL, NULL, &size, NULL);
    return size;
}

/* A pointer to a member function also holds an adjustment of `this`. */
static uint64_t member_pointer_size(struct dwarfvars *vars, Dwarf_Die *die)
{
    Dwarf_Die target;
    bool is_function =
        dv_follow(vars, die, DW_AT_type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type;
    return address_size(die) * (is_function ? 2 : 1);
}

static void describe_descriptor(struct dwarfvars *vars, struct type *type, int depth)
{
    struct type *array = new_type(vars, &type->die, 0);
    describe_array(vars, array, depth);
    type->target = &array->exposed;
    type->alignment = address_size(&type->die);
    type->exposed.kind = DWARFVARS_POINTER;
    type->exposed.size = dv_descriptor_size(&type->die, address_size(&type->die));
}

static void describe(struct dwarfvars *vars, struct type *type, int depth)
{
    struct dwarfvars_type *exposed = &type->exposed;
    Dwarf_Die *die = &type->die;
    switch (dwarf_tag(die)) {
    case DW_TAG_typedef:
    case DW_TAG_template_alias: {
        const char *name = exposed->name;
        *exposed = *make_type_of(vars, die, depth);
        exposed->name = name;
        return;
    }
    case DW_TAG_array_type:
        (dv_is_descriptor(die) ? describe_descriptor : describe_array)(vars, type, depth);
        return;
    case DW_TAG_string_type:
        exposed->kind = DWARFVARS_INTEGER;
        type->alignment = 1;
        break;
    case DW_TAG_base_type:
        exposed->kind = base_kind(die);
        break;
    case DW_TAG_enumeration_type:
        exposed->kind = DWARFVARS_INTEGER;
        exposed->size = make_type_of(vars, die, depth)->size;
        break;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        exposed->kind = DWARFVARS_POINTER;
        exposed->size = address_size(die);
        break;
    case DW_TAG_ptr_to_member_type:
        exposed->size = member_pointer_size(vars, die);
        break;
    case DW_TAG_unspecified_type: /* nullptr_t */
        exposed->size = dv_name(die) ? address_size(die) : 0;
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        exposed->kind = DWARFVARS_STRUCT;
        break;
    case DW_TAG_union_type:
        exposed->kind = DWARFVARS_UNION;
        break;
    default:
        break;
    }
    exposed->size = dv_number(die, DW_AT_byte_size, exposed->size);
}

static bool may_be_derived_type(struct dwarfvars *vars, Dwarf_Die *die)
{
    return dv_is_fortran(vars, die) && dv_number(die, DW_AT_encoding, 0) == DW_ATE_signed &&
           dv_number(die, DW_AT_byte_size, 0) == sizeof(int32_t) && dv_is_from_early_flang(die);
}

/* Pointers and members are followed only when asked for, so a type that is met while it is being
 * made is part of a cycle that no program can have. */
static const struct dwarfvars_type *make_type(struct dwarfvars *vars, Dwarf_Die die, int depth)
{
    if (!dv_unqualify(vars, &die))
        return &void_type.exposed;
    if (!die.addr || depth > MAX_DEPTH)
        return &unknown_type.exposed;
    struct type *type = dv_map_get(&vars->types, die_key(&die));
    if (type)
        return type->is_being_made ? &unknown_type.exposed : &type->exposed;

    if (may_be_derived_type(vars, &die))
        return &unknown_type.exposed;
    bool is_declared = is_record_tag(dwarf_tag(&die)) && dv_flag(&die, DW_AT_declaration);
    struct definition definition = is_declared ? dv_definition(vars, &die) : (struct definition){0};
    if (definition.die)
        return make_type(definition.owner, *definition.die, depth + 1);

    type = new_type(vars, &die, 0);
    dv_map_put(&vars->arena, &vars->types, die_key(&die), type);
    type->is_incomplete = is_declared;
    type->is_being_made = true;
    describe(vars, type, depth);
    type->is_being_made = false;
    return &type->exposed;
}

const struct dwarfvars_type *dv_void(void)
{
    return &void_type.exposed;
}

const struct dwarfvars_type *dv_type(struct dwarfvars *vars, Dwarf_Die *die)
{
    return make_type(vars, *die, 0);
}

const struct dwarfvars_type *dv_type_of(struct dwarfvars *vars, Dwarf_Die *die)
{
    return make_type_of(vars, die, 0);
}

const struct dwarfvars_type *dwarfvars_type_target(struct dwarfvars *vars,
                                                   const struct dwarfvars_type *type)
{
    (void)vars;
    struct type *plain = plain_of(type);
    if (type->kind == DWARFVARS_POINTER && !plain->target)
        plain->target = dv_type_of(plain->owner, &plain->die);
    return plain->target;
}

void dv_add_child_types(struct dwarfvars *vars, Dwarf_Die *die, int tag, type_list *types)
{
    FOR_CHILDREN(child, die) {
        int found = dwarf_tag(&child);
        if (found == tag)
            PUSH(&vars->arena, types, dv_type_of(vars, &child));
        if (found != DW_TAG_GNU_template_parameter_pack &&
            found != DW_TAG_GNU_formal_parameter_pack)
            continue;
        FOR_CHILDREN(packed, &child) {
            if (dwarf_tag(&packed) == tag)
                PUSH(&vars->arena, types, dv_type_of(vars, &packed));
        }
    }
}

const struct dwarfvars_type *
dwarfvars_type_argument(struct dwarfvars *vars, const struct dwarfvars_type *type, size_t index)
{
    if (!is_record(type))
        return NULL;
    struct type *plain = plain_of(type);
    if (!plain->arguments) {
        vars = plain->owner;
        plain->arguments = NEW(&vars->arena, type_list);
        dv_add_child_types(vars, &plain->die, DW_TAG_template_type_parameter, plain->arguments);
    }
    return POINTER_AT(plain->arguments, index);
}

const char *dwarfvars_type_file(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    (void)vars;
    struct type *plain = plain_of(type);
    return is_record(type) ? dv_source_file(plain->owner, &plain->die, DW_AT_decl_file) : NULL;
}
