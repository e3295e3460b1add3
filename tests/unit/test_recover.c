/* Each case of timer recovery, on assembly code in this program and registers written out here. */
#include "arch/x86/x86.h"
#include "recover/completer.h"
#include "sample/evsel.h"
#include "source/source.h"

#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define STACK UINT64_C(0x7ffd00001000)
#define DATA UINT64_C(0x600000000000)
#define JIT UINT64_C(0x610000000000)
#define LOST UINT64_C(0x1234) /* in a register that has been overwritten */
#define FLAGS_EQUAL 0x44
#define FLAGS_ABOVE 0

/* A function that is never run. In it, label 8 is the access and label 9 the sample's pc. */
#define CODE(name, text)                                                                           \
    extern const char name##_access[], name##_pc[];                                                \
    __asm__(".pushsection .text; .cfi_startproc\n" text "\nret; .cfi_endproc\n"                    \
            ".set " #name "_access, 8b; .set " #name "_pc, 9b; .popsection")

/* SAMPLE(name, [X86_AX] = 1, ...) completes a sample at the code's pc. */
#define SAMPLE(name, ...)                                                                          \
    sample_at(*state, (uintptr_t)name##_pc, (uint64_t[X86_REGISTER_COUNT]){__VA_ARGS__})

#define assert_access(result, name, how, where)                                                    \
    do {                                                                                           \
        struct sample got_ = (result);                                                             \
        assert_int_equal(got_.access.status, ACCESS_MADE);                                         \
        assert_int_equal(got_.ip, (uintptr_t)name##_access);                                       \
        assert_int_equal(got_.access.method, how);                                                 \
        assert_int_equal(got_.access.address, where);                                              \
    } while (0)

struct fixture {
    struct names *names;
    struct catalog *catalog;
    struct machine *machine;
    struct completer *completer;
    uint64_t stack[8], time;
};

static void map(struct fixture *fixture, struct mmap_record mapping)
{
    uint32_t pid = (uint32_t)getpid();
    struct record record = {.kind = RECORD_MMAP, .pid = pid, .tid = pid, .mapping = mapping};
    machine_apply(fixture->machine, &record);
}

static int map_program(struct dl_phdr_info *program, size_t size, void *fixture)
{
    (void)size;
    OWNED_MEMORY char *path = realpath("/proc/self/exe", NULL);
    for (unsigned i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &program->dlpi_phdr[i];
        uint64_t start = program->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && header->p_flags & PF_X)
            map(fixture, (struct mmap_record){LEAST_PAGE_DOWN(start),
                                              LEAST_PAGE_UP(start + header->p_memsz) -
                                                  LEAST_PAGE_DOWN(start),
                                              LEAST_PAGE_DOWN(header->p_offset),
                                              PROT_READ | PROT_EXEC, .path = path});
    }
    return 1;
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = NEW(struct fixture);
    fixture->names = names_new();
    fixture->catalog = catalog_new(&(struct catalog_options){.is_live = true}, fixture->names);
    fixture->machine = machine_new(fixture->catalog, fixture->names);
    fixture->completer = completer_new(false);
    dl_iterate_phdr(map_program, fixture);
    map(fixture, (struct mmap_record){DATA, LEAST_PAGE_BYTES, 0, PROT_WRITE, .path = "//anon"});
    map(fixture, (struct mmap_record){JIT, LEAST_PAGE_BYTES, 0, PROT_EXEC, .path = "//anon"});
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    completer_free(fixture->completer);
    machine_free(fixture->machine);
    catalog_free(fixture->catalog);
    names_free(fixture->names);
    free(fixture);
    return 0;
}

static struct sample sample_at(struct fixture *fixture, uint64_t pc, const uint64_t *values)
{
    static const struct evsel timer = {.ip = IP_INTERRUPTED, .source = &source_unknown};
    struct sample sample = {.evsel = &timer,
                            .time = fixture->time,
                            .mode = MODE_USER,
                            .ip = pc,
                            .stack = {(const uint8_t *)fixture->stack, sizeof fixture->stack},
                            .registers.valid = arch_x86_64.sampled_registers};
    memcpy(sample.registers.values, values, X86_REGISTER_COUNT * sizeof *values);
    sample.registers.values[X86_IP] = pc;
    sample.registers.values[X86_SP] = STACK;
    uint32_t pid = (uint32_t)getpid();
    completer_run(fixture->completer, machine_thread(fixture->machine, pid, pid), &sample);
    return sample;
}

CODE(intact, "8: addl $1, 16(%rdi,%r9,4); 9:");
CODE(pushed, "8: push %rbx; 9: pop %rbx");
CODE(popped, "push %rbx; 8: pop %rbx; 9:");
CODE(relative, "8: mov 8b(%rip), %eax; 9:");

static void intact_registers_give_the_address(void **state)
{
    struct sample sample = SAMPLE(intact, [X86_DI] = DATA, [X86_R9] = 3);
    assert_access(sample, intact, ADDRESS_COMPUTED, DATA + 28);
    assert_int_equal(sample.access.op, OP_MODIFY);
    assert_int_equal(sample.access.width, 4);
    assert_access(SAMPLE(pushed, 0), pushed, ADDRESS_COMPUTED, STACK);
    assert_access(SAMPLE(popped, 0), popped, ADDRESS_COMPUTED, STACK - 8);
    assert_access(SAMPLE(relative, 0), relative, ADDRESS_COMPUTED, (uintptr_t)relative_access);
}

CODE(summed, "lea (%rdi,%rsi,8), %rax; 8: mov 8(%rax), %rax; 9:");
CODE(spilled, "sub $24, %rsp; mov 8(%rsp), %rax; add %rdx, %rax; 8: mov (%rax), %rax; 9:");
CODE(undone, "lea 40(%rax), %rcx; 8: mov (%rax), %rax; 9:");
CODE(stale, "mov %rdi, %rax; mov (%rsi), %rdi; 8: mov (%rax), %rax; 9:");
CODE(called, "mov %rdi, %rbx; call *%rdx; 8: mov (%rbx), %rbx; 9:");

static void an_overwritten_register_is_rebuilt(void **state)
{
    ((struct fixture *)*state)->stack[1] = DATA;
    assert_access(SAMPLE(summed, [X86_AX] = LOST, [X86_DI] = DATA, [X86_SI] = 2), summed,
                  ADDRESS_COMPUTED, DATA + 24);
    assert_access(SAMPLE(spilled, [X86_AX] = LOST, [X86_DX] = 32), spilled, ADDRESS_COMPUTED,
                  DATA + 32);
    assert_access(SAMPLE(undone, [X86_AX] = LOST, [X86_CX] = DATA + 40), undone, ADDRESS_COMPUTED,
                  DATA);
}

static void a_source_that_has_changed_is_not_used(void **state)
{
    assert_access(SAMPLE(stale, [X86_DI] = DATA, [X86_SI] = DATA), stale, ADDRESS_UNKNOWN, 0);
    assert_access(SAMPLE(called, [X86_DI] = DATA), called, ADDRESS_UNKNOWN, 0);
}

#define LEAF "push %rbp; mov %rsp, %rbp; mov %rdi, -40(%rbp);"
CODE(red_zone, LEAF "1: mov -40(%rbp), %rax; add %rdx, %rax; 8: mov (%rax), %rax; 9: jmp 1b");
CODE(restored, LEAF "1: mov -40(%rbp), %rax; 8: mov (%rax), %rax; 9: incq -40(%rbp); jmp 1b");
CODE(escaped, LEAF "lea -40(%rbp), %rax; mov %rax, (%rsi); mov %rdx, (%rcx);"
                   "mov -40(%rbp), %rax; 8: mov (%rax), %rax; 9:");
CODE(base_only, LEAF "mov -40(%rbp), %rax; movslq -4(%rbp), %rcx; shl $4, %rcx; add %rcx, %rax;"
                     "xor %ecx, %ecx; 8: mov 8(%rax), %rax; 9:");

static void a_red_zone_slot_is_known_from_what_was_stored(void **state)
{
    assert_access(SAMPLE(red_zone, [X86_BP] = STACK, [X86_DI] = DATA, [X86_DX] = 48), red_zone,
                  ADDRESS_COMPUTED, DATA + 48);
    assert_access(SAMPLE(restored, [X86_BP] = STACK, [X86_DI] = DATA), restored, ADDRESS_UNKNOWN,
                  0);
    assert_access(SAMPLE(escaped, [X86_BP] = STACK, [X86_DI] = DATA), escaped, ADDRESS_UNKNOWN, 0);
}

static void a_lost_index_leaves_the_base(void **state)
{
    struct sample sample = SAMPLE(base_only, [X86_BP] = STACK, [X86_DI] = DATA);
    assert_access(sample, base_only, ADDRESS_UNKNOWN, 0);
    assert_true(sample.access.has_base_only);
    assert_int_equal(sample.access.base.start, DATA);
    assert_int_equal(sample.access.base.displacement, 8);
    assert_int_equal(sample.access.base.stride, 16);
}

CODE(chase, "8: mov 8(%rax), %rax; 9: test %rax, %rax; jne 8b");
CODE(no_chase, "1: mov (%rsi), %rax; 8: mov (%rax), %rax; 9: test %rax, %rax; jne 1b");

#define STEP "mov 8(%rax), %rax;"
CODE(first_copy, "1: 8: " STEP "9: " STEP STEP STEP "dec %rsi; jne 1b");
CODE(third_copy, "1: " STEP STEP "8: " STEP "9: " STEP "dec %rsi; jne 1b");
CODE(two_steps, "1: 8: " STEP "9: " STEP "dec %rsi; jne 1b");
CODE(first_of_two, "1: 8: " STEP "9: add $2, %rdx;" STEP "cmp %rdx, %rsi; jne 1b");
CODE(second_of_two, "1: " STEP "8: " STEP "9: sub $2, %edx; jne 1b");
CODE(two_in_another_loop, "2: add $2, %rdx; 1: 8: " STEP "9: " STEP "dec %rsi; jne 1b; jmp 2b");
CODE(unlike_steps, "1: " STEP "8: " STEP "9: " STEP "mov 16(%rax), %rax; dec %rsi; jne 1b");
CODE(steps_in_no_loop, STEP STEP "8: " STEP "9: " STEP);

static void a_chase_gives_its_next_address(void **state)
{
    assert_access(SAMPLE(chase, [X86_AX] = DATA), chase, ADDRESS_INFERRED, DATA + 8);
    assert_access(SAMPLE(chase, [X86_AX] = 0), chase, ADDRESS_UNKNOWN, 0);
    assert_access(SAMPLE(no_chase, [X86_AX] = DATA), no_chase, ADDRESS_UNKNOWN, 0);
    assert_access(SAMPLE(first_copy, [X86_AX] = DATA), first_copy, ADDRESS_INFERRED, DATA + 8);
    assert_access(SAMPLE(third_copy, [X86_AX] = DATA), third_copy, ADDRESS_INFERRED, DATA + 8);
    assert_access(SAMPLE(two_steps, [X86_AX] = DATA), two_steps, ADDRESS_UNKNOWN, 0);
    assert_access(SAMPLE(first_of_two, [X86_AX] = DATA), first_of_two, ADDRESS_INFERRED, DATA + 8);
    assert_access(SAMPLE(second_of_two, [X86_AX] = DATA), second_of_two, ADDRESS_INFERRED,
                  DATA + 8);
    assert_access(SAMPLE(two_in_another_loop, [X86_AX] = DATA), two_in_another_loop,
                  ADDRESS_UNKNOWN, 0);
    assert_access(SAMPLE(unlike_steps, [X86_AX] = DATA), unlike_steps, ADDRESS_UNKNOWN, 0);
    assert_access(SAMPLE(steps_in_no_loop, [X86_AX] = DATA), steps_in_no_loop, ADDRESS_UNKNOWN, 0);
}

CODE(by_flags, "test %esi, %esi; je 9f; 8: mov (%rdi), %eax; 9:");
CODE(by_value, "mov $7, %edx; jrcxz 9f; mov $5, %edx; 8: mov (%rdi), %eax; 9:");
CODE(in_doubt, "jrcxz 9f; 8: mov (%rdi), %eax; 9:");
CODE(doubtful_base, "jrcxz 9f; 8: mov (%rdi,%rax,4), %eax; 9:");

static void a_branch_target_is_settled_by_flags_and_values(void **state)
{
    assert_access(SAMPLE(by_flags, [X86_DI] = DATA, [X86_SI] = 1, [X86_FLAGS] = FLAGS_ABOVE),
                  by_flags, ADDRESS_COMPUTED, DATA);
    assert_int_equal(SAMPLE(by_flags, [X86_DI] = DATA, [X86_FLAGS] = FLAGS_EQUAL).access.status,
                     ACCESS_NONE);
    assert_access(SAMPLE(by_value, [X86_DI] = DATA, [X86_DX] = 5), by_value, ADDRESS_COMPUTED,
                  DATA);
    assert_int_equal(SAMPLE(by_value, [X86_DI] = DATA, [X86_DX] = 7).access.status, ACCESS_NONE);
    assert_access(SAMPLE(in_doubt, [X86_DI] = DATA), in_doubt, ADDRESS_INFERRED, DATA);
    assert_false(SAMPLE(doubtful_base, [X86_DI] = DATA).access.has_base_only);
}

CODE(near_entry, "mov %rdi, %rax; near_side: 8: mov (%rax), %rax; 9:");
CODE(far_entry, "mov %rdi, %rax; far_side: 8: mov (%rax), %rax; 9:");
CODE(intruder, "8: 9: jne near_side; .skip 200, 0x90; jmp far_side");

static void a_jump_from_another_function_voids_what_came_before(void **state)
{
    assert_access(SAMPLE(near_entry, [X86_DI] = DATA), near_entry, ADDRESS_UNKNOWN, 0);
    assert_access(SAMPLE(far_entry, [X86_DI] = DATA), far_entry, ADDRESS_UNKNOWN, 0);
}

CODE(fused, "8: cmp %rax, 8(%rdi); je 1f; 9: nop; 1:");
CODE(fused_taken, "8: cmp %rax, 8(%rdi); je 9f; ret; 9:");
CODE(unfused, "8: cmpq $1, 8(%rdi); je 1f; 9: nop; 1:");

static void a_fused_compare_is_charged_after_its_branch(void **state)
{
    assert_access(SAMPLE(fused, [X86_DI] = DATA, [X86_FLAGS] = FLAGS_ABOVE), fused,
                  ADDRESS_COMPUTED, DATA + 8);
    assert_access(SAMPLE(fused_taken, [X86_DI] = DATA, [X86_FLAGS] = FLAGS_EQUAL), fused_taken,
                  ADDRESS_COMPUTED, DATA + 8);
    assert_int_equal(SAMPLE(unfused, [X86_DI] = DATA).access.status, ACCESS_NONE);
}

CODE(filling, "nop; 8: 9: rep stosq");
CODE(copying, "nop; 8: 9: rep movsb");
CODE(filled, "mov %rdx, %rdi; 8: rep stosq; 9:");
CODE(stepped, "8: lodsl; 9:");

static void a_string_instruction_is_sampled_on_itself(void **state)
{
    struct fixture *fixture = *state;
    assert_access(SAMPLE(filling, [X86_DI] = DATA, [X86_CX] = 9), filling, ADDRESS_INFERRED, DATA);
    uint64_t ends[OP_MODIFY + 1] = {0};
    for (fixture->time = 0; fixture->time < 2; fixture->time++) {
        struct sample sample = SAMPLE(copying, [X86_DI] = DATA, [X86_SI] = STACK, [X86_CX] = 9);
        ends[sample.access.op] = sample.access.address;
    }
    assert_int_equal(ends[OP_LOAD], STACK);
    assert_int_equal(ends[OP_STORE], DATA);
    assert_access(SAMPLE(filled, [X86_DX] = DATA, [X86_DI] = DATA + 64), filled, ADDRESS_INFERRED,
                  DATA + 56);
    assert_access(SAMPLE(stepped, [X86_SI] = DATA + 4), stepped, ADDRESS_COMPUTED, DATA);
}

CODE(address_only, "8: lea 8(%rdi), %rax; 9:");
CODE(padding, "8: nopw 8(%rdi,%rax); 9:");
CODE(returned, "8: call *(%rdi); 9:");
/* The last bytes of the constant read as `mov (%rdi),%eax`. */
CODE(disguised, "8: mov $0x078b0000, %eax; 9:");

static void some_instructions_access_nothing(void **state)
{
    assert_int_equal(SAMPLE(address_only, [X86_DI] = DATA).access.status, ACCESS_NONE);
    assert_int_equal(SAMPLE(padding, [X86_DI] = DATA).access.status, ACCESS_NONE);
    assert_int_equal(SAMPLE(returned, [X86_DI] = DATA).access.status, ACCESS_NONE);
    assert_int_equal(SAMPLE(disguised, [X86_DI] = DATA).access.status, ACCESS_NONE);
}

CODE(gathered, "8: vpgatherdd %ymm2, (%rdi,%ymm1,4), %ymm0; 9:");
CODE(bit_string, "8: bt %rax, (%rdi); 9:");

static void a_hidden_index_gives_no_address(void **state)
{
    assert_access(SAMPLE(gathered, [X86_DI] = DATA), gathered, ADDRESS_UNKNOWN, 0);
    assert_access(SAMPLE(bit_string, [X86_DI] = DATA, [X86_AX] = 999), bit_string, ADDRESS_UNKNOWN,
                  0);
}

_Thread_local long counters[4];
CODE(local, "8: mov %fs:counters@tpoff+8, %rax; 9:");
CODE(local_indexed, "8: mov %fs:counters@tpoff(,%rcx,8), %rax; 9:");

static int find_own_block(struct dl_phdr_info *program, size_t size, void *block)
{
    (void)size;
    *(uintptr_t *)block = (uintptr_t)program->dlpi_tls_data;
    return 1;
}

static void a_thread_local_is_named_by_its_offset(void **state)
{
    uintptr_t block = 0;
    dl_iterate_phdr(find_own_block, &block);
    struct sample sample = SAMPLE(local, 0);
    assert_access(sample, local, ADDRESS_UNKNOWN, 0);
    assert_true(sample.access.is_tls && sample.access.tls.is_exact && sample.access.tls.module);
    assert_int_equal(sample.access.tls.offset, (uintptr_t)&counters[1] - block);
    assert_int_equal(SAMPLE(local_indexed, [X86_CX] = 3).access.tls.offset,
                     (uintptr_t)&counters[3] - block);
}

static void unreadable_code_is_not_called_no_access(void **state)
{
    const uint64_t registers[X86_REGISTER_COUNT] = {0};
    const uint64_t pcs[] = {JIT + 16, JIT + LEAST_PAGE_BYTES, (uintptr_t)intact_access + 1};
    for (size_t i = 0; i < COUNT_OF(pcs); i++)
        assert_int_equal(sample_at(*state, pcs[i], registers).access.status,
                         ACCESS_CODE_UNAVAILABLE);
}

static int set_up_late(void **state)
{
    completer_set_skid(((struct fixture *)*state)->completer, 3);
    return 0;
}

static int tear_down_late(void **state)
{
    completer_set_skid(((struct fixture *)*state)->completer, 0);
    return 0;
}

#define LATE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_late, tear_down_late)

CODE(late,
     "8: mov 8(%rdi), %rax; add $64, %rdi; mov (%rsp), %rcx; cmp %rsi, %rdi; je 1f; 9: nop; 1:");
CODE(too_late, "8: mov (%rdi), %rax; inc %rcx; inc %rcx; inc %rcx; inc %rcx; 9:");
CODE(two_alike, "8: mov (%rdi), %rax; mov 8(%rdi), %rcx; mov %rdx, (%rsi); 9:");
CODE(dependent, "mov (%rsi), %rdi; lea 8(%rdi), %rdx; 8: mov (%rdx), %rcx; nop; 9:");

static void a_late_sample_goes_to_the_likeliest_miss_of_its_group(void **state)
{
    struct sample sample = SAMPLE(late, [X86_DI] = DATA + 64);
    assert_access(sample, late, ADDRESS_COMPUTED, DATA + 8);
    assert_int_equal(sample.registers.values[X86_IP], (uintptr_t)late_pc);
    assert_false(registers_have(&sample.registers, X86_FLAGS));
    assert_int_equal(SAMPLE(too_late, [X86_DI] = DATA).access.status, ACCESS_NONE);
    assert_access(SAMPLE(two_alike, [X86_DI] = DATA), two_alike, ADDRESS_COMPUTED, DATA);
    assert_access(SAMPLE(dependent, [X86_DX] = DATA), dependent, ADDRESS_COMPUTED, DATA);
}

CODE(round_loop, "xor %ecx, %ecx; 1: add $8, %rdi; 9: inc %rcx; nop; nop; nop\n"
                 "8: add (%rdi), %rax; cmp %rcx, %rsi; jne 1b");
CODE(two_ways, "jrcxz 1f; 8: mov (%rdi), %eax; 1: nop; 9:");

static void the_look_back_crosses_a_join_only_by_a_known_way(void **state)
{
    assert_access(SAMPLE(round_loop, [X86_DI] = DATA + 8, [X86_CX] = 5, [X86_SI] = 9), round_loop,
                  ADDRESS_COMPUTED, DATA);
    assert_int_equal(SAMPLE(two_ways, [X86_DI] = DATA).access.status, ACCESS_NONE);
}

CODE(in_frame, "8: mov (%rsp), %rax; mulsd in_frame_pc(%rip), %xmm0; nop; 9:");
CODE(dividing, "8: mov (%rdi), %rax; div %rcx; nop; 9:");

static void computation_keeps_its_late_samples(void **state)
{
    assert_int_equal(SAMPLE(in_frame, 0).access.status, ACCESS_NONE);
    assert_int_equal(SAMPLE(dividing, [X86_DI] = DATA).access.status, ACCESS_NONE);
}

static int set_up_early(void **state)
{
    completer_set_skid(((struct fixture *)*state)->completer, -1);
    return 0;
}

CODE(abandoned, "mov (%rsi), %rcx; 8: 9: mov 16(%rax), %rax");
CODE(abandoned_sum, "8: mov (%rsi), %rcx; 9: inc %rcx");

static void a_sample_that_lands_on_its_access_has_the_registers_from_before(void **state)
{
    struct sample sample = SAMPLE(abandoned, [X86_AX] = DATA, [X86_SI] = DATA + 64);
    assert_access(sample, abandoned, ADDRESS_COMPUTED, DATA + 16);
    assert_int_equal(sample.registers.state, REGISTERS_BEFORE);
    assert_int_equal(SAMPLE(abandoned_sum, [X86_SI] = DATA).access.status, ACCESS_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intact_registers_give_the_address),
        cmocka_unit_test(an_overwritten_register_is_rebuilt),
        cmocka_unit_test(a_source_that_has_changed_is_not_used),
        cmocka_unit_test(a_red_zone_slot_is_known_from_what_was_stored),
        cmocka_unit_test(a_lost_index_leaves_the_base),
        cmocka_unit_test(a_chase_gives_its_next_address),
        cmocka_unit_test(a_branch_target_is_settled_by_flags_and_values),
        cmocka_unit_test(a_jump_from_another_function_voids_what_came_before),
        cmocka_unit_test(a_fused_compare_is_charged_after_its_branch),
        cmocka_unit_test(a_string_instruction_is_sampled_on_itself),
        cmocka_unit_test(some_instructions_access_nothing),
        cmocka_unit_test(a_hidden_index_gives_no_address),
        cmocka_unit_test(a_thread_local_is_named_by_its_offset),
        cmocka_unit_test(unreadable_code_is_not_called_no_access),
        cmocka_unit_test_setup_teardown(
            a_sample_that_lands_on_its_access_has_the_registers_from_before, set_up_early,
            tear_down_late),
        LATE_TEST(a_late_sample_goes_to_the_likeliest_miss_of_its_group),
        LATE_TEST(the_look_back_crosses_a_join_only_by_a_known_way),
        LATE_TEST(computation_keeps_its_late_samples),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
