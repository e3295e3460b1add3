/* Stacks that only hardware or a damaged file would give. Each mapping stands for one function. */
#include "perfdata/payload.h"
#include "present/stack_output.h"
#include "process/machine.h"
#include "sample/call_stack.h"
#include "support.h"

#include <sys/mman.h>

#define PID UINT32_MAX /* which has no JIT map */
#define LEAF 0x1010
#define MIDDLE 0x2010
#define ROOT 0x3010

static void map_code(struct machine *machine, const char *name, uint64_t address)
{
    struct record record = {RECORD_MMAP, .pid = PID, .tid = PID,
                            .mapping = {LEAST_PAGE_DOWN(address), LEAST_PAGE_BYTES, 0, PROT_EXEC,
                                        MAP_PRIVATE, .path = name}};
    machine_apply(machine, &record);
}

static struct sample sample_at(uint64_t ip, const struct frame *frames, uint32_t count)
{
    static const struct evsel evsel;
    return (struct sample){.evsel = &evsel,
                           .mode = MODE_USER,
                           .ip = ip,
                           .calls = {frames, count, .status = STACK_COMPLETE}};
}

static void assert_named(struct sample sample, const char *expected)
{
    OWNED(names) *names = names_new();
    OWNED(catalog) *catalog = catalog_new(&(struct catalog_options){0}, names);
    OWNED(machine) *machine = machine_new(catalog, names);
    map_code(machine, "[leaf]", LEAF);
    map_code(machine, "[middle]", MIDDLE);
    map_code(machine, "[root]", ROOT);
    struct code_resolver *code = code_resolver_new(names, catalog);
    struct stack_resolver *stacks = stack_resolver_new(code, names, &(struct stack_options){0});
    SCOPED(buffer) line = {0};
    stack_append_line(
        &line,
        stack_of_sample(stacks, &machine_thread(machine, PID, PID)->process->space, &sample));
    stack_resolver_free(stacks);
    code_resolver_free(code);
    assert_string_equal(buffer_text(&line), expected);
}

static const struct frame three[] = {{LEAF, .is_interrupted = true}, {.pc = MIDDLE}, {.pc = ROOT}};

TEST(calls_made_after_the_access_are_left_out)
{
    assert_named(sample_at(LEAF - 4, three, 3), "(in [leaf]) <- (in [middle]) <- (in [root])");
    assert_named(sample_at(MIDDLE - 8, three, 3), "(in [middle]) <- (in [root])");
}

TEST(an_access_in_a_function_that_has_returned_is_unreliable)
{
    assert_named(sample_at(LEAF, three + 2, 1), "(in [leaf]) <- (in [root]) <- (unreliable)");
}

TEST(other_code_at_the_same_addresses_has_another_fingerprint)
{
    OWNED(names) *names = names_new();
    OWNED(catalog) *catalog = catalog_new(&(struct catalog_options){0}, names);
    OWNED(machine) *machine = machine_new(catalog, names);
    const struct address_space *space = &machine_thread(machine, PID, PID)->process->space;
    struct sample sample = sample_at(LEAF, three, 3);
    map_code(machine, "[old]", MIDDLE);
    struct code_resolver *code = code_resolver_new(names, catalog);
    struct stack_resolver *stacks = stack_resolver_new(code, names, &(struct stack_options){0});
    uint64_t before = stack_fingerprint(stacks, space, &sample);
    map_code(machine, "[new]", MIDDLE);
    assert_int_not_equal(stack_fingerprint(stacks, space, &sample), before);
    stack_resolver_free(stacks);
    code_resolver_free(code);
}

/* The bytes are spelled out from doc/format.md. */
static const struct frame two[] = {{0x40, 0x20, 0x30, 0x01, true}, {0x3f, 0x30, 0, 0x01, false}};
static const uint8_t two_packed[] = {1, 0x80, 0x01, 0x40, 0x20, 0x02, 0, 0x01, 0, 0x5f, 0};

TEST(frames_are_packed_as_documented)
{
    SCOPED(buffer) out = {0};
    call_stack_pack(&(struct call_stack){two, .count = 2}, &out);
    assert_int_equal(out.size, sizeof two_packed);
    assert_memory_equal(out.bytes, two_packed, sizeof two_packed);
}

TEST(packed_frames_are_read_up_to_a_cut)
{
    SCOPED(unpacked_stack) storage = {0};
    for (size_t size = sizeof two_packed - 1; size <= sizeof two_packed; size++) {
        struct call_stack calls = {.status = STACK_COMPLETE, .packed = {two_packed, size}};
        call_stack_unpack(&calls, &storage);
        bool is_whole = size == sizeof two_packed;
        assert_int_equal(calls.count, is_whole ? 2 : 1);
        assert_int_equal(calls.status, is_whole ? STACK_COMPLETE : STACK_TRUNCATED);
        for (uint32_t i = 0; i < (is_whole ? 2 : 1); i++)
            assert_memory_equal(&calls.frames[i], &two[i],
                                offsetof(struct frame, is_interrupted) + 1);
    }
}

/* Few distinct values make stacks whose packed bytes end alike while their frames differ. */
TEST(a_stack_is_unpacked_the_same_after_any_other)
{
    SCOPED(unpacked_stack) last = {0};
    unsigned short seed[3] = {4, 5, 6};
    struct frame frames[6] = {0};
    for (int round = 0; round < 20000; round++) {
        uint64_t shift = (uint64_t)nrand48(seed) % 2;
        for (size_t i = 0; i < COUNT_OF(frames); i++) {
            uint64_t *words[] = {&frames[i].pc, &frames[i].sp, &frames[i].cfa, &frames[i].fp};
            *words[round % 4] ^= shift;
            *words[nrand48(seed) % 4] ^= nrand48(seed) % 8 ? 0 : 0x80;
        }
        uint32_t skipped = (uint32_t)nrand48(seed) % 4, count = COUNT_OF(frames) - skipped;
        SCOPED(buffer) out = {0};
        call_stack_pack(&(struct call_stack){frames + skipped, .count = count}, &out);
        struct call_stack calls = {.status = STACK_COMPLETE, .packed = {out.bytes, out.size}};
        call_stack_unpack(&calls, &last);
        assert_int_equal(calls.count, count);
        for (uint32_t i = 0; i < count; i++)
            assert_memory_equal(&calls.frames[i], &frames[skipped + i],
                                offsetof(struct frame, is_interrupted) + 1);
    }
}

TEST(the_payload_has_the_frames_but_not_their_bytes)
{
    const uint8_t dump[64] = {1, 2, 3};
    for (enum register_state when = REGISTERS_BEFORE; when <= REGISTERS_AFTER; when++) {
        struct sample written = sample_at(LEAF, two, 2), read = {0};
        written.stack = (struct span){dump, sizeof dump};
        written.registers.state = when;
        registers_set(&written.registers, 0, 0);
        SCOPED(buffer) out = {0};
        payload_encode(&written, &out);
        assert_true(payload_decode((struct span){out.bytes, out.size}, &read));
        assert_int_not_equal(read.calls.packed.size, 0);
        assert_int_equal(read.stack.size + read.frame_words.size, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_made_after_the_access_are_left_out),
        cmocka_unit_test(an_access_in_a_function_that_has_returned_is_unreliable),
        cmocka_unit_test(other_code_at_the_same_addresses_has_another_fingerprint),
        cmocka_unit_test(frames_are_packed_as_documented),
        cmocka_unit_test(packed_frames_are_read_up_to_a_cut),
        cmocka_unit_test(a_stack_is_unpacked_the_same_after_any_other),
        cmocka_unit_test(the_payload_has_the_frames_but_not_their_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
