/* Single-steps a command, hands recovery what a timer sample after each instruction would hold,
 * and compares its answers with the truth. */
#include "base/clock.h"
#include "recover/completer.h"
#include "sample/evsel.h"
#include "score.h"
#include "source/source.h"

#include <argp.h>
#include <stdio.h>

#define STACK_BYTES 16384

struct options {
    char **command;
    const char *from;
    uint64_t steps, stretch;
    unsigned pause_us, listed_faults, skid;
    bool is_live;
    double floors[MEASURE_COUNT]; /* percent */
};

struct run {
    const struct options *options;
    struct tracee *tracee;
    struct machine *machine;
    struct thread *thread;
    struct completer *completer;
    struct score *score;
    uint64_t steps, recovery_ns, slowest_ns;
};

static void take_sample(struct run *run, const struct history *history)
{
    const struct evsel timer = {.ip = IP_INTERRUPTED, .source = &source_unknown};
    uint8_t stack[STACK_BYTES];
    struct sample sample = {.evsel = &timer,
                            .time = run->steps,
                            .mode = MODE_USER,
                            .ip = run->tracee->pc,
                            .stack = tracee_read(run->tracee, run->tracee->sp, stack, sizeof stack),
                            .registers = tracee_sampled_registers(run->tracee)};
    uint64_t start = clock_now_ns();
    completer_run(run->completer, run->thread, &sample);
    uint64_t elapsed = clock_now_ns() - start;
    run->recovery_ns += elapsed;
    run->slowest_ns = MAX(run->slowest_ns, elapsed);
    score_sample(run->score, run->tracee, &run->thread->process->space, history, &sample);
}

static void step_stretch(struct run *run)
{
    const struct history unseen = {.skid = run->options->skid};
    struct history history = unseen;
    uint64_t end = MIN(run->options->steps, run->steps + run->options->stretch);
    bool may_have_mapped = true;
    for (; run->steps < end && run->tracee->pid; run->steps++) {
        if (may_have_mapped)
            tracee_announce(run->tracee, run->machine);
        history_advance(&history, oracle_predict(run->tracee));
        if ((history.skid ? history.earlier[HISTORY_DEPTH - 1] : history.before_last).ip)
            take_sample(run, &history);
        may_have_mapped = history.next.is_system_call;
        if (!tracee_step(run->tracee))
            history = unseen;
    }
    score_skip(run->score);
}

static struct error *run_to_function(struct run *run, const char *name)
{
    tracee_announce(run->tracee, run->machine);
    const struct image *program = address_space_main_image(&run->thread->process->space);
    if (!program)
        return error_new("cannot read %s", run->options->command[0]);
    VEC_FOR(symbol, &binary_symbols(program->binary)->functions.all) {
        if (strcmp(symbol->raw_name, name) == 0)
            return tracee_run_to(run->tracee, program->bias + symbol->start);
    }
    return error_new("%s has no function %s", run->options->command[0], name);
}

static struct error *check_floors(const struct run *run)
{
    if (run->tracee->has_failed)
        return error_new("%s failed", run->options->command[0]);
    for (unsigned measure = 0; measure < MEASURE_COUNT; measure++) {
        double percent = score_percent(run->score, measure), floor = run->options->floors[measure];
        if (percent < floor)
            return error_new("%.3f%% is below the floor of %g%%", percent, floor);
    }
    return NULL;
}

static struct error *measure(const struct options *options)
{
    OWNED(names) *names = names_new();
    OWNED(catalog) *catalog = catalog_new(&(struct catalog_options){.is_live = true}, names);
    OWNED(machine) *machine = machine_new(catalog, names);
    OWNED(completer) *completer = completer_new(options->is_live);
    completer_set_skid(completer, (int)options->skid);
    SCOPED(score) score = score_new();
    SCOPED(tracee) tracee = {0};
    TRY(tracee_start(&tracee, options->command));
    struct thread *thread = machine_thread(machine, (uint32_t)tracee.pid, (uint32_t)tracee.pid);
    struct run run = {options, &tracee, machine, thread, completer, .score = &score};
    if (options->from)
        TRY(run_to_function(&run, options->from));
    while (tracee.pid && run.steps < options->steps) {
        if (options->pause_us)
            tracee_run_for(&tracee, options->pause_us);
        step_stretch(&run);
    }
    score_print(&score, options->listed_faults);
    printf("%lu steps; recovery took %.2f us on average and %.1f ms at most\n", run.steps,
           (double)run.recovery_ns / 1e3 / (double)MAX(run.steps, 1), (double)run.slowest_ns / 1e6);
    return check_floors(&run);
}

/* The key of an option that sets a floor. */
#define FLOOR(measure) (256 + (measure))

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case 'f':
        options->from = argument;
        return 0;
    case 'n':
        options->steps = strtoull(argument, NULL, 10);
        return 0;
    case 's':
        options->stretch = MAX(strtoull(argument, NULL, 10), 1);
        return 0;
    case 'p':
        options->pause_us = (unsigned)strtoul(argument, NULL, 10);
        return 0;
    case 'w':
        options->listed_faults = (unsigned)strtoul(argument, NULL, 10);
        return 0;
    case 'k':
        options->skid = (unsigned)strtoul(argument, NULL, 10);
        return 0;
    case 'l':
        options->is_live = true;
        return 0;
    case ARGP_KEY_ARGS:
        options->command = state->argv + state->next;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_usage(state);
        return 0;
    default:
        if (key < FLOOR(0) || key >= FLOOR(MEASURE_COUNT))
            return ARGP_ERR_UNKNOWN;
        options->floors[key - FLOOR(0)] = strtod(argument, NULL);
        return 0;
    }
}

int main(int argc, char **argv)
{
    static const struct argp_option known[] = {
        {"from", 'f', "FUNCTION", 0, "Run at full speed up to this function", 0},
        {"steps", 'n', "N", 0, "Stop after N steps (default 1000000)", 0},
        {"stretch", 's', "N", 0, "Step N instructions at a time (default 1000)", 0},
        {"pause", 'p', "MICROSECONDS", 0, "Run at full speed before each stretch", 0},
        {"worst", 'w', "N", 0, "List the N instructions that fall short most (default 3)", 0},
        {"skid", 'k', "N", 0, "Tell recovery that samples may land N instructions late", 0},
        {"live", 'l', NULL, 0, "Let recovery ask for the thread pointer, as record does", 0},
        {NULL, 0, NULL, 0, "Fail if a figure is under this percentage:", 1},
        {"computed", FLOOR(MEASURE_COMPUTED), "PERCENT", 0, "Right computed addresses", 1},
        {"inferred", FLOOR(MEASURE_INFERRED), "PERCENT", 0, "Right inferred addresses", 1},
        {"base", FLOOR(MEASURE_BASE), "PERCENT", 0, "Right base-only results", 1},
        {"tls", FLOOR(MEASURE_TLS), "PERCENT", 0, "Right thread-local offsets", 1},
        {"coverage", FLOOR(MEASURE_COVERAGE), "PERCENT", 0, "Without call/ret/push/pop", 1},
        {"full-coverage", FLOOR(MEASURE_FULL_COVERAGE), "PERCENT", 0, "With them", 1},
        {0},
    };
    const struct argp parser = {
        .options = known, .parser = parse_option, .args_doc = "-- COMMAND [ARGUMENT...]"};
    struct options options = {.steps = 1000000, .stretch = 1000, .listed_faults = 3};
    argp_parse(&parser, argc, argv, 0, NULL, &options);
    if (!options.pause_us)
        options.stretch = options.steps;
    OWNED(error) *error = measure(&options);
    if (error)
        notice("%s", error->message);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
