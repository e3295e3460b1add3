#include "forms.h"

static const uint8_t *pass_block(const struct encoding *unit, const uint8_t *at, size_t count_size)
{
    const uint8_t *data = pass(unit, at, count_size);
    return data == unit->end ? data : pass(unit, data, read_number(unit, at, count_size));
}

size_t dv_size_of_form(const struct encoding *unit, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_flag:
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return unit->address_size;
    case DW_FORM_ref_addr:
        return unit->version == 2 ? unit->address_size : unit->offset_size;
    case DW_FORM_sec_offset:
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return unit->offset_size;
    default:
        return VARIES;
    }
}

const uint8_t *dv_pass_varying(const struct encoding *unit, const uint8_t *at, uint64_t form)
{
    uint64_t number = 0;
    if (form == DW_FORM_indirect) {
        at = read_leb128(unit, at, &form);
        if (dv_size_of_form(unit, form) != VARIES)
            return pass(unit, at, dv_size_of_form(unit, form));
    }
    switch (form) {
    case DW_FORM_string:
        while (at < unit->end && *at++)
            continue;
        return at;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        at = read_leb128(unit, at, &number);
        return pass(unit, at, number);
    case DW_FORM_block1:
        return pass_block(unit, at, 1);
    case DW_FORM_block2:
        return pass_block(unit, at, 2);
    case DW_FORM_block4:
        return pass_block(unit, at, 4);
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return read_leb128(unit, at, &number);
    default:
        return unit->end;
    }
}
