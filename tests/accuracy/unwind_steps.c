/* Single-steps a command, unwinds at every instruction, and compares the frames with the calls that
 * were really made. It also compares each cached plain rule with libunwind's reading of it.
 *
 * Usage: unwind_steps SKIP_MICROSECONDS STEPS COMMAND [ARGUMENT...]
 * With no time to skip, it starts at the program's own entry point. It prints counts as JSON, and
 * the first faults to stderr. */
#include "source/source.h"
#include "true_stack.h"
#include "unwind/frame_step.h"
#include "unwind/libunwind_step.h"
#include "unwind/unwind.h"

#include <stdio.h>

#define WHOLE_DUMP_BYTES 65528
#define SHORT_DUMP_BYTES 256
#define CHAIN_WORDS 128
#define LISTED_FAULTS 20

/** What a sample holds. */
enum view {
    VIEW_WHOLE_DUMP,
    VIEW_SHORT_DUMP,
    VIEW_FRAME_POINTERS,
    VIEW_COUNT
};

struct view_counts {
    uint64_t by_status[STACK_UNRELIABLE + 1];
    uint64_t wrong; /* and not marked unreliable */
    uint64_t without_cfa;
};

struct listed_fault {
    struct fault {
        const char *text;
        uint64_t pc;
    } key;
};

struct run {
    struct tracee tracee;
    struct true_stack truth;
    const struct address_space *space;
    struct code_cache *code;
    struct unwinder *unwinder;
    struct step_cache *steps;
    struct libunwind_stepper *libunwind;
    struct view_counts counts[VIEW_COUNT];
    uint64_t compared, differing;
    struct table listed;
};

static void run_clear(struct run *run)
{
    libunwind_stepper_free(run->libunwind);
    step_cache_free(run->steps);
    unwinder_free(run->unwinder);
    code_cache_free(run->code);
    table_clear(&run->listed);
    true_stack_clear(&run->truth);
    tracee_clear(&run->tracee);
}

static void list_fault(struct run *run, const char *fault, uint64_t pc)
{
    const struct image *image = address_space_image(run->space, pc);
    bool is_new = false;
    table_insert(&run->listed, &(struct fault){fault, pc}, &is_new);
    if (is_new && run->listed.count <= LISTED_FAULTS)
        notice("%s at %s+0x%lx", fault, image ? image->binary->name : "",
               pc - (image ? image->bias : 0));
}

/* As the kernel makes it. */
static struct span frame_pointer_chain(const struct tracee *tracee, uint64_t *words)
{
    size_t count = 0;
    words[count++] = (uint64_t)PERF_CONTEXT_USER;
    words[count++] = tracee->pc;
    uint64_t record[2] = {tracee_sampled_registers(tracee).values[arch_of_host()->fp]};
    while (count < CHAIN_WORDS &&
           tracee_read(tracee, record[0], record, sizeof record).size == sizeof record)
        words[count++] = record[1];
    return (struct span){(const uint8_t *)words, count * sizeof *words};
}

static void check_view(struct run *run, enum view view, struct sample sample)
{
    uint64_t chain[CHAIN_WORDS];
    if (view != VIEW_WHOLE_DUMP)
        sample.stack.size = MIN(sample.stack.size, SHORT_DUMP_BYTES);
    if (view == VIEW_FRAME_POINTERS)
        sample.callchain = frame_pointer_chain(&run->tracee, chain);
    unwinder_run(run->unwinder, run->space, &sample);
    const struct call_stack *calls = &sample.calls;
    struct view_counts *stats = &run->counts[view];
    stats->by_status[calls->status]++;
    stats->without_cfa += !calls->frames[0].cfa;
    if (calls->status != STACK_UNRELIABLE && !true_stack_agrees(&run->truth, calls)) {
        stats->wrong++;
        list_fault(run, "a wrong stack", sample.ip);
    } else if (view == VIEW_WHOLE_DUMP && calls->status != STACK_COMPLETE) {
        list_fault(run, "an early end", calls->frames[calls->count - 1].pc);
    }
}

static void compare_with_libunwind(struct run *run, const struct sample *sample)
{
    const struct image *image = address_space_image(run->space, sample->ip);
    if (!image || !binary_fde_address(image->binary, sample->ip - image->bias))
        return;
    const struct frame_step *step =
        frame_step_at(run->steps, image->binary, sample->ip - image->bias, false);
    if (step->kind != STEP_PLAIN || step->is_outermost)
        return;
    struct registers theirs = sample->registers;
    struct stack_dump dump = {run->tracee.sp, sample->stack};
    uint64_t cfa = libunwind_step(run->libunwind, image, sample->ip, &dump, &theirs);
    struct registers ours = sample->registers;
    bool is_same = cfa == ours.values[step->cfa_register] + (uint64_t)step->cfa_offset;
    for (const struct saved_register *saved = step->saved; saved < step->saved + step->saved_count;
         saved++)
        stack_dump_read(&dump, cfa + (uint64_t)saved->cfa_offset, WORD_BYTES,
                        &ours.values[saved->number]);
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        is_same &= number == image->binary->arch->sp || !registers_have(&theirs, number) ||
                   ours.values[number] == theirs.values[number];
    run->compared++;
    run->differing += !is_same;
    if (!is_same)
        list_fault(run, "a difference from libunwind", sample->ip);
}

static void check_instruction(struct run *run)
{
    const struct evsel evsel = {.attr.sample_type = PERF_SAMPLE_CALLCHAIN,
                                .source = &source_unknown};
    const struct tracee *tracee = &run->tracee;
    uint8_t stack[WHOLE_DUMP_BYTES];
    const struct sample sample = {.evsel = &evsel,
                                  .mode = MODE_USER,
                                  .ip = tracee->pc,
                                  .stack = tracee_read(tracee, tracee->sp, stack, sizeof stack),
                                  .registers = tracee_sampled_registers(tracee)};
    for (unsigned view = 0; view < VIEW_COUNT; view++)
        check_view(run, view, sample);
    /* With a link register, libunwind follows the rules also where they are wrong. */
    if (arch_of_host()->link == NO_REGISTER)
        compare_with_libunwind(run, &sample);
}

static void print_counts(const struct run *run)
{
    static const char *const names[] = {"whole_dump", "short_dump", "frame_pointers"};
    printf("{\"compared_with_libunwind\": %lu, \"differing\": %lu", run->compared, run->differing);
    for (unsigned view = 0; view < VIEW_COUNT; view++) {
        const struct view_counts *stats = &run->counts[view];
        printf(",\n \"%s\": {", names[view]);
        for (unsigned status = STACK_COMPLETE; status <= STACK_UNRELIABLE; status++)
            printf("\"%s\": %lu, ", stack_status_name(status), stats->by_status[status]);
        printf("\"wrong\": %lu, \"without_cfa\": %lu}", stats->wrong, stats->without_cfa);
    }
    printf("}\n");
}

static struct error *run_to_entry(struct run *run)
{
    const struct image *program = address_space_main_image(run->space);
    if (!program)
        return error_new("cannot read the program");
    uint64_t entry = program->bias + program->binary->file->header.e_entry;
    return entry == run->tracee.pc ? NULL : tracee_run_to(&run->tracee, entry);
}

static struct error *measure(unsigned skipped_us, uint64_t steps, char **command)
{
    OWNED(names) *names = names_new();
    OWNED(catalog) *catalog = catalog_new(&(struct catalog_options){.is_live = true}, names);
    OWNED(machine) *machine = machine_new(catalog, names);
    SCOPED(run)
    run = {.code = code_cache_new(),
           .libunwind = libunwind_stepper_new(),
           .listed = TABLE_OF(struct listed_fault)};
    run.unwinder = unwinder_new(run.code);
    run.steps = step_cache_new(run.code);
    TRY(tracee_start(&run.tracee, command));
    uint32_t pid = (uint32_t)run.tracee.pid;
    run.space = &machine_thread(machine, pid, pid)->process->space;
    tracee_announce(&run.tracee, machine);
    if (skipped_us)
        tracee_run_for(&run.tracee, skipped_us);
    else
        TRY(run_to_entry(&run));
    for (bool may_have_mapped = true; steps && run.tracee.pid; steps--) {
        if (may_have_mapped)
            tracee_announce(&run.tracee, machine);
        check_instruction(&run);
        may_have_mapped = true_stack_step(&run.truth, &run.tracee);
    }
    print_counts(&run);
    return run.tracee.has_failed ? error_new("%s failed", command[0]) : NULL;
}

int main(int argc, char **argv)
{
    OWNED(error) *error =
        argc < 4 ? error_new("usage: unwind_steps SKIP_MICROSECONDS STEPS COMMAND [ARGUMENT...]")
                 : measure(strtoul(argv[1], NULL, 10), strtoull(argv[2], NULL, 10), argv + 3);
    if (error)
        notice("%s", error->message);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
