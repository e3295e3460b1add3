/* A libFuzzer target. The input is a variable's location, a frame base and an array's bound. */
#include "synthetic.h"

#include <stdlib.h>

#define MAX_EXPRESSION_BYTES 4096

static bool read_memory(const void *context, uint64_t address, unsigned size, uint64_t *value)
{
    (void)context;
    if (size == 0 || size > sizeof *value)
        abort();
    *value = address / 2;
    return address % 3 != 0;
}

static void add_function(struct synthetic *file, const uint8_t *data, size_t size)
{
    uint64_t type = synthetic_start_function(file);
    uint64_t array = PARENT(file, DW_TAG_array_type, TYPE(type));
    LEAF(file, DW_TAG_subrange_type, {DW_AT_upper_bound, DW_FORM_exprloc, size, data});
    synthetic_end_children(file);
    LEAF(file, DW_TAG_variable, NAME("single"), TYPE(type),
         {DW_AT_location, DW_FORM_exprloc, size, data});
    LEAF(file, DW_TAG_variable, NAME("listed"), TYPE(array),
         {DW_AT_location, DW_FORM_sec_offset, 0, NULL});
    synthetic_add_location(file, FUNCTION_START, FUNCTION_START + 1, size, data);
    synthetic_add_location(file, FUNCTION_START, FUNCTION_END, BYTES(DW_OP_fbreg, 0));

    PARENT(file, DW_TAG_subprogram, NAME("nested"), CODE(FUNCTION_END - 1, FUNCTION_END),
           {DW_AT_frame_base, DW_FORM_exprloc, size, data});
    LEAF(file, DW_TAG_variable, NAME("based"), TYPE(type),
         EXPRESSION(DW_AT_location, DW_OP_fbreg, 8, DW_OP_deref));
    synthetic_end_children(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > MAX_EXPRESSION_BYTES)
        return 0;
    struct synthetic *file = synthetic_new();
    add_function(file, data, size);
    struct dwarfvars *vars = synthetic_open(file);
    const struct dwarfvars_frame frame = {
        .load_bias = 0x10000,
        .cfa = 0x8000,
        .thread_block = 0x4000,
        .known_registers = 0xffff,
        .registers = {0, 1, UINT64_MAX, (uint64_t)INT64_MIN, 64},
        .read = read_memory,
    };
    uint64_t result = 0;
    dwarfvars_local_at(vars, FUNCTION_START, &frame, frame.cfa + 8, &result);
    dwarfvars_local_at(vars, FUNCTION_END - 1, &frame, frame.cfa, &result);
    dwarfvars_global_at(vars, frame.cfa, 0, &result);
    size_t count = 0;
    const struct dwarfvars_live *live = dwarfvars_live_at(vars, FUNCTION_START, &count);
    for (size_t i = 0; i < count; i++)
        dwarfvars_evaluate(vars, live[i].piece, &frame, &result);
    synthetic_free(file);
    return 0;
}
