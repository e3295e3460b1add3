/* The dimensions of arrays, and the descriptors through which Fortran reaches some. */
#include "types.h"

bool dv_is_fortran_array(struct dwarfvars *vars, Dwarf_Die *array)
{
    /* LTO repeats arrays of run-time size in a unit that may claim another language. */
    Dwarf_Die element;
    return dv_is_fortran(vars, array) ||
           (dv_type_entry(vars, array, &element) && dv_is_fortran(vars, &element));
}

static bool read_constant(Dwarf_Die *range, unsigned name, uint64_t *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(range, name, &attribute), value) == 0;
}

static struct dimension read_dimension(Dwarf_Die *range, bool is_fortran)
{
    struct dimension dimension = {*range, .lower = is_fortran};
    bool has_end = dwarf_hasattr(range, DW_AT_upper_bound) || dwarf_hasattr(range, DW_AT_count);
    /* Where neither bound is stated, the compiler may have lost both. */
    dimension.has_lower = dwarf_hasattr(range, DW_AT_lower_bound)
                              ? read_constant(range, DW_AT_lower_bound, &dimension.lower)
                              : has_end || !is_fortran;
    uint64_t upper = 0;
    if (!read_constant(range, DW_AT_count, &dimension.count) && dimension.has_lower &&
        read_constant(range, DW_AT_upper_bound, &upper))
        dimension.count = upper - dimension.lower + 1;
    if (dimension.count > INT64_MAX)
        dimension.count = 0;
    dimension.has_lower &= !(is_fortran && dv_is_from_early_flang(range));
    return dimension;
}

size_t dv_dimensions(struct dwarfvars *vars, Dwarf_Die *array,
                     struct dimension dimensions[MAX_DEPTH])
{
    bool is_fortran = dv_is_fortran_array(vars, array);
    size_t rank = 0;
    dimensions[0] = (struct dimension){.has_lower = !is_fortran};
    FOR_CHILDREN(range, array) {
        if (dwarf_tag(&range) == DW_TAG_subrange_type && rank < MAX_DEPTH)
            dimensions[rank++] = read_dimension(&range, is_fortran);
    }
    return MAX(rank, 1);
}

static size_t read_expression(Dwarf_Die *die, unsigned name, Dwarf_Op **ops)
{
    Dwarf_Attribute attribute;
    size_t count = 0;
    return dwarf_formblock(dwarf_attr(die, name, &attribute), &(Dwarf_Block){0}) == 0 &&
                   dwarf_getlocation(&attribute, ops, &count) == 0
               ? count
               : 0;
}

bool dv_is_descriptor(Dwarf_Die *array)
{
    Dwarf_Op *ops = NULL;
    return read_expression(array, DW_AT_data_location, &ops) == 2 &&
           ops[0].atom == DW_OP_push_object_address && ops[1].atom == DW_OP_deref;
}

/* DWARF states no size, so a descriptor ends with the last word that its bounds are read from. */
uint64_t dv_descriptor_size(Dwarf_Die *array, uint64_t word_size)
{
    static const unsigned names[] = {DW_AT_lower_bound, DW_AT_upper_bound, DW_AT_count,
                                     DW_AT_byte_stride};
    uint64_t last = 0;
    FOR_CHILDREN(range, array) {
        for (size_t i = 0; i < LENGTH(names); i++) {
            Dwarf_Op *ops = NULL;
            for (size_t j = read_expression(&range, names[i], &ops); j > 1; j--) {
                if (ops[j - 2].atom == DW_OP_push_object_address &&
                    ops[j - 1].atom == DW_OP_plus_uconst)
                    last = MAX(last, ops[j - 1].number);
            }
        }
    }
    return last + word_size;
}
