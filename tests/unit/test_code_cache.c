/* Shortcuts in decoding must change nothing, and hold little. The code is this program's own. */
#include "resolve/types/type_seeds.h"
#include "support.h"

#include <link.h>

#define LONG_FUNCTIONS 100

#define NOPS(count) ".cfi_startproc; .rept " #count "; nop; .endr; .cfi_endproc\n"
#define LABEL(name) ".globl " #name "; " #name ":\n"
extern const char long_functions[], overgrown[], overgrown_tail[];
/* The symbol `overgrown` goes on after its unwind information has ended. */
// clang-format off
__asm__(".pushsection .text\n"
        LABEL(long_functions) ".rept 100\n" NOPS(5000) ".endr\n"
        LABEL(overgrown) NOPS(8) LABEL(overgrown_tail) "nop; nop\n"
        ".type overgrown, @function; .size overgrown, . - overgrown; .popsection");
// clang-format on

static uint64_t link_address(const char *code)
{
    return (uintptr_t)code - _r_debug.r_map->l_addr;
}

struct program {
    struct names *names;
    struct binary *binary;
    struct code_cache *cache;
};

static void program_clear(struct program *program)
{
    code_cache_free(program->cache);
    binary_free(program->binary);
    names_free(program->names);
}

static struct program own_program(void)
{
    static const struct search_paths nowhere;
    if (!arch_of_host()) {
        print_message("skipped: needs hardware: x86-64\n");
        skip();
    }
    struct program program = {names_new(), .cache = code_cache_new()};
    struct elf_file *file = elf_file_open("/proc/self/exe");
    struct file_identity identity = elf_file_identity(file);
    program.binary = binary_new(file, "self", &identity, &nowhere, program.names);
    return program;
}

TEST(a_function_does_not_stand_in_for_a_longer_one_with_the_same_start)
{
    SCOPED(program) program = own_program();
    assert_non_null(code_cache_function(program.cache, program.binary, link_address(overgrown)));
    uint64_t tail = link_address(overgrown_tail);
    const struct function_code *function = code_cache_function(program.cache, program.binary, tail);
    assert_int_equal(function->graph.instructions.count, 10);
}

TEST(most_of_many_long_functions_are_dropped_once_typed)
{
    SCOPED(program) program = own_program();
    struct typed_functions *cache = typed_functions_new();
    const struct function_code *functions[LONG_FUNCTIONS];
    uint64_t address = link_address(long_functions);
    for (size_t i = 0; i < LONG_FUNCTIONS; i++) {
        functions[i] = code_cache_function(typed_functions_code(cache), program.binary, address);
        assert_non_null(typed_functions_find(cache, program.binary, address));
        address = functions[i]->bounds.end;
        typed_functions_trim(cache);
    }
    size_t held = 0;
    for (size_t i = 0; i < LONG_FUNCTIONS; i++)
        held += functions[i]->graph.instructions.count > 0;
    typed_functions_free(cache);
    assert_in_range(held, 1, LONG_FUNCTIONS / 2);
}

TEST(the_length_agrees_with_decoding_from_any_byte)
{
    SCOPED(program) program = own_program();
    const struct arch *arch = arch_of_host();
    struct span code = binary_bytes_at(
        program.binary, binary_symbols(program.binary)->functions.all.items[0].start);
    for (size_t at = 0; at < MIN(code.size, 50000); at++) {
        struct span rest = {code.bytes + at, MIN(code.size - at, at % 20)};
        struct instruction instruction;
        arch->decode(rest, at, &instruction);
        bool may_branch = false;
        assert_int_equal(arch->insn_length(rest, &may_branch), instruction.length);
        assert_true(may_branch || instruction.flow == FLOW_NEXT || instruction.flow == FLOW_STOP);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_does_not_stand_in_for_a_longer_one_with_the_same_start),
        cmocka_unit_test(most_of_many_long_functions_are_dropped_once_typed),
        cmocka_unit_test(the_length_agrees_with_decoding_from_any_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
