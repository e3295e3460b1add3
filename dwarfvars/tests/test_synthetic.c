/* Expressions with known results, and DWARF that is broken. */
#include "synthetic.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state)
#define SYNTHETIC_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define LOCATION(...) EXPRESSION(DW_AT_location, __VA_ARGS__)
#define LIST                                                                                       \
    {                                                                                              \
        DW_AT_location, DW_FORM_sec_offset, 0, NULL                                                \
    }
#define CFA 0x8000
#define MINUS(number) (0x80 - (number)) /* as one byte of SLEB128 */

static bool read_memory(const void *context, uint64_t address, unsigned size, uint64_t *value)
{
    (void)context;
    *value = 0x100 * (uint64_t)size;
    return address == CFA;
}

static const struct dwarfvars_frame frame = {
    .load_bias = 0x50000,
    .cfa = CFA,
    .known_registers = 1 << 3,
    .registers[3] = 100,
    .read = read_memory,
};

static int set_up(void **state)
{
    *state = synthetic_new();
    return 0;
}

static int tear_down(void **state)
{
    synthetic_free(*state);
    return 0;
}

static void check_expression(size_t size, const uint8_t *bytes, enum dwarfvars_status status,
                             uint64_t expected)
{
    struct synthetic *file = synthetic_new();
    uint64_t type = synthetic_start_function(file), result = 0;
    LEAF(file, DW_TAG_variable, NAME("tested"), TYPE(type),
         {DW_AT_location, DW_FORM_exprloc, size, bytes});
    LEAF(file, DW_TAG_variable, NAME("sound"), TYPE(type), LOCATION(DW_OP_fbreg, MINUS(64)));
    struct dwarfvars *vars = synthetic_open(file);
    size_t count = 0;
    const struct dwarfvars_live *live = dwarfvars_live_at(vars, FUNCTION_START, &count);
    assert_int_equal(count, 2);
    assert_int_equal(dwarfvars_evaluate(vars, live->piece, &frame, &result), status);
    assert_int_equal(result, expected);
    assert_ptr_equal(dwarfvars_local_at(vars, FUNCTION_START, &frame, CFA - 60, &result),
                     live[1].variable);
    synthetic_free(file);
}
#define GIVES(expected, ...) check_expression(BYTES(__VA_ARGS__), DWARFVARS_OK, expected)
#define FAILS(status, ...) check_expression(BYTES(__VA_ARGS__), DWARFVARS_##status, 0)

TEST(expressions_give_their_values)
{
    (void)state;
    GIVES(100, DW_OP_reg3);
    GIVES(92, DW_OP_bregx, 3, MINUS(8));
    GIVES(CFA - 13, DW_OP_fbreg, MINUS(16), DW_OP_plus_uconst, 5, DW_OP_lit2, DW_OP_minus);
    GIVES(0x50020, DW_OP_addr, 0x20, 0, 0, 0, 0, 0, 0, 0);
    GIVES(0x0201, DW_OP_implicit_value, 2, 1, 2);
    GIVES(0x800, DW_OP_fbreg, 0, DW_OP_deref);
    GIVES(0x200, DW_OP_call_frame_cfa, DW_OP_deref_size, 2, DW_OP_stack_value);
    GIVES(800, DW_OP_breg3, 0, DW_OP_lit3, DW_OP_shl, DW_OP_stack_value);
    GIVES(-25, DW_OP_breg3, 0, DW_OP_const1s, 0xfc, DW_OP_div);
    GIVES(-13, DW_OP_breg3, 0, DW_OP_neg, DW_OP_lit3, DW_OP_shra);
    GIVES(2, DW_OP_breg3, 0, DW_OP_lit7, DW_OP_mod);
    GIVES(1, DW_OP_const1s, 0xff, DW_OP_lit0, DW_OP_lt);
    GIVES(4, DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus);
    GIVES(10, DW_OP_lit1, DW_OP_lit2, DW_OP_lit9, DW_OP_rot, DW_OP_minus, DW_OP_minus);
    GIVES(7, DW_OP_lit7, DW_OP_lit1, DW_OP_lit2, DW_OP_pick, 2);
    GIVES(5, DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_neg, DW_OP_stack_value);
    GIVES(-5, DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_neg, DW_OP_stack_value);
}

TEST(an_expression_fails_alone_and_says_why)
{
    (void)state;
    FAILS(NEEDS_REGISTER, DW_OP_breg4, 0);
    FAILS(NEEDS_REGISTER, DW_OP_regx, 0xff, 0x7f);
    FAILS(NEEDS_MEMORY, DW_OP_fbreg, 8, DW_OP_deref);
    FAILS(NEEDS_THREAD_BLOCK, DW_OP_const1u, 8, DW_OP_form_tls_address);
    FAILS(NEEDS_ENTRY_VALUE, DW_OP_entry_value, 1, DW_OP_reg5, DW_OP_stack_value);
    FAILS(OPTIMIZED_OUT, DW_OP_implicit_pointer, 0, 0, 0, 0, 0);
    FAILS(UNSUPPORTED, DW_OP_push_object_address);
    FAILS(UNSUPPORTED, DW_OP_hi_user);
    FAILS(UNSUPPORTED, DW_OP_lit1, DW_OP_skip, 0xfc, 0xff); /* pushes without end */
    FAILS(MALFORMED, DW_OP_skip, 0xfd, 0xff);
    FAILS(MALFORMED, DW_OP_lit1, DW_OP_plus);
    FAILS(MALFORMED, DW_OP_lit1, DW_OP_lit0, DW_OP_div);
    FAILS(MALFORMED, DW_OP_stack_value);
}

static const char *local_at(struct dwarfvars *vars, uint64_t pc, uint64_t address)
{
    const struct dwarfvars_variable *variable =
        dwarfvars_local_at(vars, pc, &frame, address, &(uint64_t){0});
    return variable ? variable->name : "";
}

TEST(pieces_keep_their_offsets)
{
    struct synthetic *file = *state;
    uint64_t type = synthetic_start_function(file), offset = 0;
    LEAF(file, DW_TAG_variable, NAME("split"), TYPE(type),
         LOCATION(DW_OP_reg3, DW_OP_piece, 2, DW_OP_piece, 2, DW_OP_fbreg, 8, DW_OP_piece, 4));
    struct dwarfvars *vars = synthetic_open(file);
    const struct dwarfvars_variable *split =
        dwarfvars_local_at(vars, FUNCTION_START, &frame, CFA + 9, &offset);
    assert_int_equal(offset, 5);
    assert_int_equal(dwarfvars_piece_of(vars, split, 0)->storage, DWARFVARS_AS_VALUE);
    assert_null(dwarfvars_piece_of(vars, split, 2));
    assert_string_equal(local_at(vars, FUNCTION_START, CFA + 12), "");
    assert_ptr_equal(dwarfvars_variable_in(vars, FUNCTION_START, 0), split);
}

TEST(a_list_goes_on_after_an_unknown_operation)
{
    struct synthetic *file = *state;
    uint64_t type = synthetic_start_function(file);
    LEAF(file, DW_TAG_variable, NAME("moving"), TYPE(type), LIST);
    synthetic_add_location(file, 0x1010, 0x1020, BYTES(DW_OP_fbreg, 0, DW_OP_hi_user));
    synthetic_add_location(file, 0x1020, 0x1030, BYTES(DW_OP_fbreg, 8));
    synthetic_add_location(file, 0x1030, 0x1040, BYTES(DW_OP_hi_user));
    synthetic_add_location(file, 0x1040, 0x1050, BYTES(DW_OP_fbreg, 16));
    struct dwarfvars *vars = synthetic_open(file);
    assert_string_equal(local_at(vars, 0x101f, CFA + 8), "");
    assert_string_equal(local_at(vars, 0x1020, CFA + 8), "moving");
    assert_string_equal(local_at(vars, 0x102f, CFA + 8), "moving");
    assert_string_equal(local_at(vars, 0x1030, CFA + 8), "");
    assert_string_equal(local_at(vars, 0x1040, CFA + 16), "moving");
}

TEST(a_shared_slot_is_named_only_where_scope_decides)
{
    struct synthetic *file = *state;
    uint64_t type = synthetic_start_function(file);
    LEAF(file, DW_TAG_variable, NAME("one"), TYPE(type), LOCATION(DW_OP_fbreg, 0));
    LEAF(file, DW_TAG_variable, NAME("other"), TYPE(type), LOCATION(DW_OP_fbreg, 0));
    LEAF(file, DW_TAG_variable, NAME("copy"), TYPE(type), LIST);
    LEAF(file, DW_TAG_variable, NAME("original"), TYPE(type), LOCATION(DW_OP_fbreg, 8));
    synthetic_add_location(file, FUNCTION_START, FUNCTION_END, BYTES(DW_OP_fbreg, 8));
    PARENT(file, DW_TAG_lexical_block, CODE(0x1010, 0x1020));
    LEAF(file, DW_TAG_variable, NAME("inner"), TYPE(type), LOCATION(DW_OP_fbreg, 0));
    synthetic_end_children(file);
    struct dwarfvars *vars = synthetic_open(file);
    assert_string_equal(local_at(vars, 0x1010, CFA), "inner");
    assert_string_equal(local_at(vars, 0x1020, CFA), "");
    assert_string_equal(local_at(vars, 0x1020, CFA + 8), "original");
}

/* Asks all that can be asked of a type, which must end. */
static const struct dwarfvars_type *exercised(struct dwarfvars *vars, const char *name)
{
    const struct dwarfvars_type *type = dwarfvars_type_named(vars, name, 0);
    assert_non_null(type);
    struct dwarfvars_place place;
    for (uint64_t offset = 0; offset < 16; offset += 7) {
        if (dwarfvars_type_at(vars, type, offset, 4, &place))
            assert_in_range(strlen(place.path), 0, DWARFVARS_PATH_BYTES - 1);
    }
    assert_in_range(dwarfvars_type_alignment(vars, type), 1, 8);
    return type;
}

TEST(type_cycles_end)
{
    struct synthetic *file = *state;
    LEAF(file, DW_TAG_typedef, NAME("itself"), TYPE(file->info.size));
    uint64_t type = LEAF(file, DW_TAG_const_type, TYPE(file->info.size));
    LEAF(file, DW_TAG_typedef, NAME("constant"), TYPE(type));
    type = LEAF(file, DW_TAG_array_type, TYPE(file->info.size));
    LEAF(file, DW_TAG_typedef, NAME("array"), TYPE(type));
    LEAF(file, DW_TAG_typedef, NAME("dangling"), TYPE(0xffffff));
    type = PARENT(file, DW_TAG_subroutine_type, TYPE(file->info.size));
    for (int i = 0; i < 8; i++)
        LEAF(file, DW_TAG_formal_parameter, TYPE(type));
    synthetic_end_children(file);
    LEAF(file, DW_TAG_typedef, NAME("function"), TYPE(type));
    type = PARENT(file, DW_TAG_union_type, NAME("branching"), NUMBER(DW_AT_byte_size, 8));
    for (int i = 0; i < 8; i++)
        LEAF(file, DW_TAG_member, TYPE(type));
    synthetic_end_children(file);
    type = PARENT(file, DW_TAG_structure_type, NAME("nested"), NUMBER(DW_AT_byte_size, 8));
    LEAF(file, DW_TAG_member, NAME("a_name_that_fills_the_path"), TYPE(type));
    synthetic_end_children(file);

    struct dwarfvars *vars = synthetic_open(file);
    assert_int_equal(exercised(vars, "itself")->kind, DWARFVARS_OTHER);
    assert_int_equal(exercised(vars, "constant")->kind, DWARFVARS_OTHER);
    assert_int_equal(exercised(vars, "dangling")->kind, DWARFVARS_OTHER);
    assert_int_equal(exercised(vars, "function")->kind, DWARFVARS_OTHER);
    assert_int_equal(dwarfvars_type_target(vars, exercised(vars, "array"))->kind, DWARFVARS_OTHER);
    assert_int_equal(exercised(vars, "union branching")->size, 8);
    struct dwarfvars_place place;
    assert_true(dwarfvars_type_at(vars, exercised(vars, "nested"), 0, 8, &place));
    assert_string_equal(place.path + strlen(place.path) - strlen("..."), "...");
}

TEST(origin_cycles_and_deep_nesting_end)
{
    struct synthetic *file = *state;
    uint64_t type = synthetic_start_function(file);
    PARENT(file, DW_TAG_inlined_subroutine, REFERENCE(DW_AT_abstract_origin, file->info.size),
           CODE(FUNCTION_START, FUNCTION_END));
    LEAF(file, DW_TAG_variable, REFERENCE(DW_AT_abstract_origin, file->info.size));
    LEAF(file, DW_TAG_variable, NAME("sound"), TYPE(type), LOCATION(DW_OP_fbreg, 0));
    for (int i = 0; i < 700; i++)
        PARENT(file, DW_TAG_lexical_block, CODE(FUNCTION_START, FUNCTION_END));
    struct dwarfvars *vars = synthetic_open(file);
    const struct dwarfvars_function *function = dwarfvars_function_at(vars, FUNCTION_START);
    assert_null(function->name);
    assert_null(dwarfvars_function_parameter(vars, function, 0));
    assert_string_equal(function->caller->name, "function");
    assert_string_equal(local_at(vars, FUNCTION_START, CFA), "sound");
}

static void add_struct(struct synthetic *file, const char *name, const char *member, uint64_t type)
{
    PARENT(file, DW_TAG_structure_type, NAME(name), NUMBER(DW_AT_byte_size, 8));
    LEAF(file, DW_TAG_member, NAME(member), TYPE(type));
    synthetic_end_children(file);
}

TEST(a_declaration_takes_a_definition_only_if_all_agree)
{
    struct synthetic *file = *state;
    uint64_t type = LEAF(file, DW_TAG_base_type, NAME("long"), NUMBER(DW_AT_byte_size, 8));
    add_struct(file, "agreed", "value", type);
    add_struct(file, "agreed", "value", type);
    add_struct(file, "disputed", "value", type);
    add_struct(file, "disputed", "count", type);
    const struct attribute declared = {DW_AT_declaration, DW_FORM_flag, 1, NULL};
    type = LEAF(file, DW_TAG_structure_type, NAME("agreed"), declared);
    add_struct(file, "first", "inside", type);
    type = LEAF(file, DW_TAG_structure_type, NAME("disputed"), declared);
    add_struct(file, "second", "inside", type);

    struct dwarfvars *vars = synthetic_open(file);
    struct dwarfvars_place place;
    assert_true(dwarfvars_type_at(vars, exercised(vars, "first"), 4, 4, &place));
    assert_string_equal(place.member, "inside.value");
    assert_true(dwarfvars_type_at(vars, exercised(vars, "second"), 4, 4, &place));
    assert_string_equal(place.member, "inside");
    assert_null(dwarfvars_type_named(vars, "agreed", 1));
    assert_non_null(dwarfvars_type_named(vars, "disputed", 1));
}

TEST(a_type_is_found_without_its_namespace)
{
    struct synthetic *file = *state;
    file->info.bytes[LANGUAGE_OFFSET] = DW_LANG_C_plus_plus;
    uint64_t type = LEAF(file, DW_TAG_base_type, NAME("long"), NUMBER(DW_AT_byte_size, 8));
    add_struct(file, "Order", "value", type);
    PARENT(file, DW_TAG_namespace, NAME("shop"));
    add_struct(file, "Order", "value", type);
    add_struct(file, "Box<Box<long int> >", "value", type);
    struct dwarfvars *vars = synthetic_open(file);
    assert_string_equal(exercised(vars, "Order")->name, "Order");
    assert_null(dwarfvars_type_named(vars, "Order", 1));
    assert_string_equal(exercised(vars, "Box<Box<long>>")->name, "shop::Box<Box<long> >");
}

static void add_global(struct synthetic *file, const char *name, uint64_t type)
{
    LEAF(file, DW_TAG_variable, NAME(name), TYPE(type), {DW_AT_external, DW_FORM_flag, 1, NULL});
}

#define RAW(form, ...)                                                                             \
    {                                                                                              \
        DW_AT_description, form, BYTES(__VA_ARGS__)                                                \
    }

/* A wrong step would land on 0x7f, which is no abbreviation's code. */
TEST(a_walk_steps_over_every_form)
{
    struct synthetic *file = *state;
    uint64_t type = LEAF(file, DW_TAG_base_type, NAME("long"), NUMBER(DW_AT_byte_size, 8));
    const struct attribute all[] = {
        RAW(DW_FORM_block1, 2, 0x7f, 0x7f),
        RAW(DW_FORM_block2, 1, 0, 0x7f),
        RAW(DW_FORM_block4, 1, 0, 0, 0, 0x7f),
        RAW(DW_FORM_block, 0x81, 0, 0x7f),
        RAW(DW_FORM_sdata, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f),
        RAW(DW_FORM_ref_udata, 0xff, 0x7f),
        RAW(DW_FORM_strx3, 0x7f, 0x7f, 0x7f),
        RAW(DW_FORM_ref_addr, 0x7f, 0x7f, 0x7f, 0x7f),
        RAW(DW_FORM_data16, [15] = 0x7f),
        RAW(DW_FORM_indirect, DW_FORM_data2, 0x7f, 0x7f),
        RAW(DW_FORM_indirect, DW_FORM_string, 0x7f, 0),
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        LEAF(file, DW_TAG_label, all[i], NUMBER(DW_AT_decl_line, 0x7f7f7f7f7f7f7f7f), all[i]);
    add_global(file, "after", type);
    LEAF(file, DW_TAG_label, RAW(0x7e, 0));
    add_global(file, "beyond_an_unknown_form", type);
    struct dwarfvars *vars = synthetic_open(file);
    assert_non_null(dwarfvars_global_named(vars, "after", 0));
    assert_null(dwarfvars_global_named(vars, "beyond_an_unknown_form", 0));
}

TEST(a_walk_goes_forward_and_stays_in_its_unit)
{
    struct synthetic *file = *state;
    uint64_t type = LEAF(file, DW_TAG_base_type, NAME("long"), NUMBER(DW_AT_byte_size, 8));
    PARENT(file, DW_TAG_array_type, REFERENCE(DW_AT_sibling, type));
    add_global(file, "passed_over", type);
    synthetic_end_children(file);
    add_global(file, "after", type);
    LEAF(file, DW_TAG_label, RAW(DW_FORM_block4, 0xff, 0xff, 0xff, 0xff));
    file->excess_length = 1 << 30;
    struct dwarfvars *vars = synthetic_open(file);
    assert_non_null(dwarfvars_global_named(vars, "after", 0));
    assert_null(dwarfvars_global_named(vars, "passed_over", 0));
}

static void every_edition_of_a_language_has_its_family(void **state)
{
    (void)state;
    const int fortran_2023 = 0x3f, c_2023 = 0x3e;
    assert_int_equal(dwarfvars_language_family(DW_LANG_Fortran77), DWARFVARS_FAMILY_FORTRAN);
    assert_int_equal(dwarfvars_language_family(fortran_2023), DWARFVARS_FAMILY_FORTRAN);
    assert_int_equal(dwarfvars_language_family(c_2023), DWARFVARS_FAMILY_C);
    assert_int_equal(dwarfvars_language_family(0), DWARFVARS_FAMILY_OTHER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_give_their_values),
        cmocka_unit_test(an_expression_fails_alone_and_says_why),
        SYNTHETIC_TEST(pieces_keep_their_offsets),
        SYNTHETIC_TEST(a_list_goes_on_after_an_unknown_operation),
        SYNTHETIC_TEST(a_shared_slot_is_named_only_where_scope_decides),
        SYNTHETIC_TEST(type_cycles_end),
        SYNTHETIC_TEST(origin_cycles_and_deep_nesting_end),
        SYNTHETIC_TEST(a_declaration_takes_a_definition_only_if_all_agree),
        SYNTHETIC_TEST(a_type_is_found_without_its_namespace),
        SYNTHETIC_TEST(a_walk_steps_over_every_form),
        SYNTHETIC_TEST(a_walk_goes_forward_and_stays_in_its_unit),
        cmocka_unit_test(every_edition_of_a_language_has_its_family),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
