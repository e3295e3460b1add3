/* Makes the samples of a CPU that takes interrupts late, on one that does not. It interrupts a
 * command, which stops just after the instruction that stalled, and then steps it on. */
#include "oracle.h"
#include "recover/completer.h"
#include "sample/evsel.h"
#include "source/source.h"
#include "tracee.h"

#include <stdio.h>

#define STACK_BYTES 16384
#define PAUSE_US 300
#define SKID 3

/** What recovery made of the samples at one distance. */
struct tally {
    unsigned outside_stack, same_instruction, same_line, no_access;
};

struct run {
    struct tracee tracee;
    struct thread *thread;
    struct completer *completers[2];   /* without and with the look back */
    struct tally tallies[SKID + 1][2]; /* by distance, then likewise */
    unsigned interrupts;
};

static struct sample take_sample(struct run *run, struct completer *completer)
{
    static const struct evsel timer = {.ip = IP_INTERRUPTED, .source = &source_unknown};
    const struct tracee *tracee = &run->tracee;
    uint8_t stack[STACK_BYTES];
    struct sample sample = {.evsel = &timer,
                            .mode = MODE_USER,
                            .ip = tracee->pc,
                            .stack = tracee_read(tracee, tracee->sp, stack, sizeof stack),
                            .registers = tracee_sampled_registers(tracee)};
    completer_run(completer, run->thread, &sample);
    sample.stack = (struct span){0};
    return sample;
}

static bool is_outside_stack(const struct sample *sample)
{
    return sample->access.status == ACCESS_MADE && !sample->access.is_in_frame;
}

static void count(struct tally *tally, const struct sample *exact, const struct sample *late)
{
    tally->outside_stack += is_outside_stack(late);
    tally->no_access += late->access.status == ACCESS_NONE;
    if (!is_outside_stack(exact) || !is_outside_stack(late))
        return;
    tally->same_instruction += late->ip == exact->ip;
    tally->same_line += late->ip == exact->ip || (late->access.method && exact->access.method &&
                                                  CACHE_LINE_OF(late->access.address) ==
                                                      CACHE_LINE_OF(exact->access.address));
}

/* A conditional branch retires as one with the compare before it. */
static void step_on(struct tracee *tracee)
{
    bool was_branch = oracle_predict(tracee).is_branch;
    if (tracee_step(tracee) && !was_branch && oracle_predict(tracee).is_branch)
        tracee_step(tracee);
}

static void interrupt(struct run *run)
{
    struct sample exact = take_sample(run, run->completers[0]);
    struct tally tallies[SKID + 1][2];
    memcpy(tallies, run->tallies, sizeof tallies);
    for (unsigned distance = 0; distance <= SKID; distance++) {
        if (distance)
            step_on(&run->tracee);
        if (!run->tracee.pid)
            return;
        for (unsigned looks_back = 0; looks_back < 2; looks_back++) {
            struct sample late = take_sample(run, run->completers[looks_back]);
            count(&tallies[distance][looks_back], &exact, &late);
        }
    }
    memcpy(run->tallies, tallies, sizeof tallies);
    run->interrupts++;
}

static void print_tallies(const struct run *run)
{
    double all = MAX(run->interrupts, 1) / 100.0;
    double stalls = MAX(run->tallies[0][0].outside_stack, 1) / 100.0;
    printf(
        "%u interrupts. The last two columns are of the first row's accesses outside the stack.\n"
        "late  looks back  no access  outside the stack  same instruction  same line\n",
        run->interrupts);
    for (unsigned looks_back = 0; looks_back < 2; looks_back++) {
        for (unsigned distance = 0; distance <= SKID; distance++) {
            const struct tally *tally = &run->tallies[distance][looks_back];
            printf("%4u %11s %9.1f%% %17.1f%% %16.1f%% %9.1f%%\n", distance,
                   looks_back ? "yes" : "no", tally->no_access / all, tally->outside_stack / all,
                   tally->same_instruction / stalls, tally->same_line / stalls);
        }
    }
}

static struct error *measure(unsigned long interrupts, char **command)
{
    OWNED(names) *names = names_new();
    OWNED(catalog) *catalog = catalog_new(&(struct catalog_options){.is_live = true}, names);
    OWNED(machine) *machine = machine_new(catalog, names);
    OWNED(completer) *plain = completer_new(false);
    OWNED(completer) *looking_back = completer_new(false);
    completer_set_skid(looking_back, SKID);
    struct run run = {.completers = {plain, looking_back}};
    TRY(tracee_start(&run.tracee, command));
    run.thread = machine_thread(machine, (uint32_t)run.tracee.pid, (uint32_t)run.tracee.pid);
    while (run.tracee.pid && run.interrupts < interrupts) {
        tracee_run_for(&run.tracee, PAUSE_US);
        tracee_announce(&run.tracee, machine);
        if (run.tracee.pid)
            interrupt(&run);
    }
    tracee_clear(&run.tracee);
    print_tallies(&run);
    return NULL;
}

int main(int argc, char **argv)
{
    OWNED(error) *error = argc < 3 ? error_usage("usage: displaced INTERRUPTS COMMAND...")
                                   : measure(strtoul(argv[1], NULL, 10), argv + 2);
    if (error)
        notice("%s", error->message);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
