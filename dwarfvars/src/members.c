/* The members of structs, unions, classes and Rust enums, and the alignment that they give. */
#include "types.h"

#include <ctype.h>

const char dv_discriminant_name[] = "(discriminant)";

/* Source code never names what is inside these. */
static const char *const transparent_wrappers[] = {
    "core::cell::Cell<",
    "core::cell::SyncUnsafeCell<",
    "core::cell::UnsafeCell<",
    "core::mem::manually_drop::ManuallyDrop<",
    "core::mem::maybe_dangling::MaybeDangling<",
    "core::mem::maybe_uninit::MaybeUninit<",
    "core::num::niche_types::",
    "core::num::nonzero::NonZero<",
    "core::ptr::non_null::NonNull<",
    "core::ptr::unique::Unique<",
    "core::sync::atomic::Atomic",
    NULL,
};

/* Raw bytes in which an object of the first template argument is made. */
static const char *const storage_templates[] = {
    "__gnu_cxx::__aligned_buffer<",
    "__gnu_cxx::__aligned_membuf<",
    NULL,
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    }
    return false;
}

/* False if it is computed at run time. */
static bool read_offset(Dwarf_Die *die, uint64_t *offset)
{
    Dwarf_Attribute location;
    *offset = 0;
    if (!dwarf_attr(die, DW_AT_data_member_location, &location) ||
        dwarf_formudata(&location, offset) == 0)
        return true;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_getlocation(&location, &ops, &count) != 0 || count != 1 ||
        ops->atom != DW_OP_plus_uconst)
        return false;
    *offset = ops->number;
    return true;
}

static bool is_big_endian(struct dwarfvars *vars)
{
    const char *identity = elf_getident(dwarf_getelf(vars->dwarf), NULL);
    return identity && identity[EI_DATA] == ELFDATA2MSB;
}

static void place_bit_field(struct dwarfvars *vars, Dwarf_Die *die, struct dwarfvars_member *member)
{
    uint64_t bit = dv_number(die, DW_AT_data_bit_offset, 8 * member->offset);
    if (dwarf_hasattr(die, DW_AT_bit_offset)) {
        /* The older encoding counts from the top bit of a storage unit, and may be negative. */
        uint64_t from_top = dv_number(die, DW_AT_bit_offset, 0);
        uint64_t unit_bits = 8 * dv_number(die, DW_AT_byte_size, member->type->size);
        bit += is_big_endian(vars) ? from_top : unit_bits - from_top - member->bit_size;
    }
    member->offset = bit / 8;
    member->bit_offset = bit % 8;
    member->size = (member->bit_offset + (uint64_t)member->bit_size + 7) / 8;
}

static const char *member_name(struct dwarfvars *vars, const struct layout *layout, Dwarf_Die *die)
{
    const char *name = dv_name(die);
    if (!name || !*name)
        return NULL;
    if (dv_flag(die, DW_AT_artificial) && strncmp(name, "_vptr", strlen("_vptr")) == 0)
        name = "_vptr"; /* each compiler adds the class in its own way */
    if (layout->is_rust && name[0] == '_' && name[1] == '_' && isdigit((unsigned char)name[2]))
        name += 2; /* of a tuple */
    return dv_intern(vars, name);
}

/* NULL if it has no place in the object. */
static struct dwarfvars_member *add_member(struct dwarfvars *vars, struct layout *layout,
                                           Dwarf_Die *die)
{
    struct dwarfvars_member member = {.is_base_class = dwarf_tag(die) == DW_TAG_inheritance};
    if (dv_flag(die, DW_AT_declaration) || dv_flag(die, DW_AT_external))
        return NULL;
    if (!read_offset(die, &member.offset)) {
        layout->has_virtual_base |= member.is_base_class;
        return NULL;
    }
    member.type = dv_type_of(vars, die);
    member.name = member.is_base_class ? member.type->name : member_name(vars, layout, die);
    member.size = member.type->size;
    member.bit_size = (unsigned)dv_number(die, DW_AT_bit_size, 0);
    if (member.bit_size)
        place_bit_field(vars, die, &member);
    if (member.bit_size && !member.name)
        return NULL;
    PUSH(&vars->arena, &layout->members, member);
    return &layout->members.items[layout->members.count - 1];
}

static void add_variants(struct dwarfvars *vars, struct layout *layout, Dwarf_Die *part)
{
    FOR_CHILDREN(child, part) {
        struct dwarfvars_member *member = NULL;
        if (dwarf_tag(&child) == DW_TAG_member && (member = add_member(vars, layout, &child)) &&
            !member->name)
            member->name = dv_discriminant_name;
        if (dwarf_tag(&child) != DW_TAG_variant)
            continue;
        FOR_CHILDREN(field, &child) {
            if (dwarf_tag(&field) == DW_TAG_member && (member = add_member(vars, layout, &field)))
                member->is_variant = true;
        }
    }
}

struct numbered_member {
    struct dwarfvars_member member;
    size_t number;
};

static int by_place(const void *left, const void *right)
{
    const struct numbered_member *a = left, *b = right;
    if (a->member.offset != b->member.offset)
        return COMPARE(a->member.offset, b->member.offset);
    return COMPARE(a->number, b->number);
}

/* Members at one offset stay in the order of the source. */
static void sort_members(struct dwarfvars *vars, struct layout *layout)
{
    struct dwarfvars_member *members = layout->members.items;
    size_t count = layout->members.count, in_order = 1;
    while (in_order < count && members[in_order - 1].offset <= members[in_order].offset)
        in_order++;
    if (in_order >= count)
        return;
    struct numbered_member *numbered = dv_allocate(&vars->arena, count * sizeof *numbered);
    for (size_t i = 0; i < count; i++)
        numbered[i] = (struct numbered_member){members[i], i};
    qsort(numbered, count, sizeof *numbered, by_place);
    for (size_t i = 0; i < count; i++)
        members[i] = numbered[i].member;
}

static bool is_of_unknown_size(const struct dwarfvars_type *type)
{
    while (type->kind == DWARFVARS_ARRAY && type->count)
        type = plain_of(type)->target;
    return plain_of(type)->is_incomplete || (type->kind == DWARFVARS_OTHER && !type->size);
}

/* A member whose type is defined in another file reaches to the next one: it is no hole. */
static void stretch_unknown_members(struct layout *layout, const struct dwarfvars_type *type)
{
    uint64_t end = type->size;
    for (size_t i = layout->members.count; i--;) {
        struct dwarfvars_member *member = &layout->members.items[i];
        if (!member->size && member->offset < end && is_of_unknown_size(member->type))
            member->size = end - member->offset;
        if (type->kind != DWARFVARS_UNION && member->size)
            end = member->offset;
    }
}

/* libstdc++ keeps each element of a tuple in a base class of its own, all under one name. */
static void number_tuple_element(struct dwarfvars *vars, struct layout *layout, const char *name)
{
    static const char prefix[] = "std::_Head_base<";
    if (strncmp(name, prefix, strlen(prefix)) != 0 || layout->members.count != 1)
        return;
    const char *number = name + strlen(prefix);
    layout->members.items->name =
        dv_format(vars, "%.*s", (int)strspn(number, "0123456789"), number);
}

/* The elements of a polymorphic array may be of any longer type, so none has a known place. */
static void open_class_container(struct dwarfvars *vars, struct layout *layout)
{
    layout->is_transparent = true;
    struct dwarfvars_member *data = layout->members.items;
    if (!layout->members.count || data->type->kind != DWARFVARS_POINTER ||
        dwarfvars_type_target(vars, data->type)->kind != DWARFVARS_ARRAY)
        return;
    struct type *pointer = NEW(&vars->arena, struct type);
    *pointer = *plain_of(data->type);
    pointer->exposed.plain = data->type = &pointer->exposed;
    pointer->target = dv_void();
}

const struct layout *dv_layout(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    struct type *plain = plain_of(type);
    if (plain->layout)
        return plain->layout;
    vars = plain->owner;
    struct layout *layout = plain->layout = NEW(&vars->arena, struct layout);
    layout->is_rust = dv_language_of(vars, &plain->die) == DWARFVARS_FAMILY_RUST;
    FOR_CHILDREN(child, &plain->die) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
            add_member(vars, layout, &child);
        else if (tag == DW_TAG_variant_part)
            add_variants(vars, layout, &child);
    }
    sort_members(vars, layout);
    stretch_unknown_members(layout, type);
    number_tuple_element(vars, layout, plain->exposed.name);
    layout->is_transparent = starts_with_any(plain->exposed.name, transparent_wrappers);
    if (dv_is_class_container(vars, &plain->die))
        open_class_container(vars, layout);
    if (starts_with_any(plain->exposed.name, storage_templates)) {
        const struct dwarfvars_type *content = dwarfvars_type_argument(vars, type, 0);
        layout->content = content && content->size == type->size ? content : NULL;
    }
    return layout;
}

const struct dwarfvars_member *
dwarfvars_type_member(struct dwarfvars *vars, const struct dwarfvars_type *type, size_t index)
{
    return is_record(type) ? ITEM_AT(&dv_layout(vars, type)->members, index) : NULL;
}

const struct dwarfvars_type *dwarfvars_type_content(struct dwarfvars *vars,
                                                    const struct dwarfvars_type *type)
{
    if (!is_record(type))
        return NULL;
    const struct layout *layout = dv_layout(vars, type);
    VEC_FOR(member, &layout->members) {
        if (layout->is_transparent && member->size == type->size)
            return member->type;
    }
    return layout->content;
}

/* The largest power of two that divides the number, but at most `alignment`. */
static uint64_t limited_by(uint64_t alignment, uint64_t number)
{
    return number ? MIN(alignment, number & -number) : alignment;
}

static uint64_t alignment_of(struct dwarfvars *vars, const struct dwarfvars_type *exposed,
                             int depth);

/* DWARF does not mark packed structs. They show by a member or a size that is out of line. */
static uint64_t record_alignment(struct dwarfvars *vars, struct type *type, int depth)
{
    uint64_t widest = 1, limit = UINT64_MAX;
    VEC_FOR(member, &dv_layout(vars, &type->exposed)->members) {
        uint64_t alignment = alignment_of(vars, member->type, depth + 1);
        widest = MAX(widest, alignment);
        if (!member->bit_size && member->offset % alignment)
            limit = limited_by(limit, member->offset);
    }
    FOR_CHILDREN(child, &type->die) {
        if (dwarf_tag(&child) == DW_TAG_member && !dv_flag(&child, DW_AT_declaration))
            widest = MAX(widest, dv_number(&child, DW_AT_alignment, 1));
    }
    return limited_by(MIN(widest, limit), type->exposed.size);
}

static uint64_t natural_alignment(struct dwarfvars *vars, struct type *type, int depth)
{
    Dwarf_Die *die = &type->die;
    uint64_t size = type->exposed.size;
    if (type->exposed.plain != &type->exposed)
        return alignment_of(vars, dv_type_of(vars, die), depth + 1);
    if (is_record(&type->exposed))
        return record_alignment(vars, type, depth);
    if (type->exposed.kind == DWARFVARS_ARRAY && !dv_flag(die, DW_AT_GNU_vector))
        return alignment_of(vars, type->target, depth + 1);
    if (dv_number(die, DW_AT_encoding, 0) == DW_ATE_complex_float)
        size /= 2;
    if (dwarf_tag(die) == DW_TAG_ptr_to_member_type)
        size = MIN(size, sizeof(uint64_t));
    return limited_by(size, size);
}

static uint64_t alignment_of(struct dwarfvars *vars, const struct dwarfvars_type *exposed,
                             int depth)
{
    struct type *type = (struct type *)exposed;
    if (type->alignment || depth > MAX_DEPTH)
        return MAX(type->alignment, 1);
    type->alignment = 1; /* ends a cycle */
    uint64_t alignment = dv_number(&type->die, DW_AT_alignment, 0);
    if (!alignment)
        alignment = natural_alignment(vars, type, depth);
    return type->alignment = MAX(alignment, 1);
}

uint64_t dwarfvars_type_alignment(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    return alignment_of(vars, type, 0);
}
