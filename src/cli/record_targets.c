#include "cli/record_targets.h"

#include "cli/arguments.h"
#include "record/targets.h"

static const struct argp_option options[] = {
    {.doc = "Sample what is running, until CMD ends or Ctrl-C:"},
    {"pid", 'p', "PIDS", .doc = "These processes, their threads and their new children"},
    {"all-cpus", 'a', .doc = "Every process"},
    {"cpu", 'C', "CPUS", .doc = "Whatever runs on these CPUs, as in 0-3,8"},
    {0},
};

static struct error *settle(struct targets *targets)
{
    if (targets->is_everything && targets->processes.ids.count)
        return error_usage("-a and -p both say what to sample; give one of them");
    targets->is_everything |= targets->cpus.numbers.count && !targets->processes.ids.count;
    return NULL;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct targets *targets = state->input;
    OWNED(error) *error = NULL;
    switch (key) {
    case 'p':
        error = targets_add_processes(targets, text);
        break;
    case 'C':
        error = targets_add_cpus(targets, text);
        break;
    case 'a':
        targets->is_everything = true;
        break;
    case ARGP_KEY_END:
        error = settle(targets);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    if (error)
        argument_refuse(state, "%s", error->message);
    return 0;
}

static const struct argp parser = {.options = options, .parser = parse_option};
const struct argp_child record_target_children[] = {{.argp = &parser, .group = 1}, {0}};
