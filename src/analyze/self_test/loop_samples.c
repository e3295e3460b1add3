#include "analyze/self_test/loop_samples.h"

#include "base/text.h"
#include "sample/estimate.h"

#include <unistd.h>

static const struct {
    const char *function, *name;
    bool has_any_op;
} loops[LOOP_COUNT] = {
    [LOOP_TOUCH] = {"touch_pages", "store, heap, struct node, key", false},
    [LOOP_FAR] = {"chase_far", "load, heap, struct node, next", false},
    [LOOP_NEAR] = {"chase_near", "load, heap, struct node, next", false},
    [LOOP_STORES] = {"stamp_slots", "store, global, slots, struct slot, stamp", false},
    [LOOP_LOCAL] = {"follow_steps", "stack, steps, size_t", true},
};

const char *loop_expected_name(enum loop loop)
{
    return loops[loop].name;
}

const char *loop_function(enum loop loop)
{
    return loops[loop].function;
}

static void answer(struct answers *answers, bool is_known, bool is_right)
{
    answers->asked++;
    answers->right += is_known && is_right;
    answers->wrong += is_known && !is_right;
}

/* A name that stops early is incomplete, and not wrong. */
static void check_name(struct loop_samples *loop, enum loop index, struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    struct type_names typed = resolved_type_names(resolved);
    const char *parts[] = {loops[index].has_any_op ? NULL
                                                   : access_op_name(resolved->sample->access.op),
                           data->kind == KIND_UNKNOWN ? NULL : data_kind_name(data->kind),
                           data->variable, typed.type, typed.member};
    SCOPED(buffer) text = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i])
            buffer_printf(&text, "%s%s", text.size ? ", " : "", parts[i]);
    }
    const char *name = buffer_text(&text);
    bool is_right = strcmp(name, loops[index].name) == 0;
    answer(&loop->names, is_right || !text_starts_with(loops[index].name, name), is_right);
    if (!is_right && !loop->wrong_name)
        loop->wrong_name = names_intern(resolved->names, name);
}

static bool is_called_from_main(struct resolved_sample *resolved)
{
    struct named_stack stack = resolved_stack(resolved);
    for (size_t i = 0; i < stack.count; i++) {
        if (stack.frames[i].symbol && strcmp(stack.frames[i].symbol, "main") == 0)
            return true;
    }
    return false;
}

static void check_hardware(struct loop_samples *loop, struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    struct estimate estimate = sample_estimate(sample);
    enum reach reach = data_source_reach(sample->data_source);
    answer(&loop->past_l2, reach || estimate.level,
           reach ? reach == REACH_PAST_L2 : estimate.level >= LEVEL_L3);
    answer(&loop->page_sizes, sample->data_page_size,
           sample->data_page_size == (uint64_t)sysconf(_SC_PAGESIZE));
    double latency = sample_latency(sample) ? sample_latency(sample) : estimate.latency_ns;
    loop->latency_sum += latency;
    loop->latency_count += latency > 0;
}

static void add_to_loop(struct loop_samples *loop, enum loop index,
                        struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    loop->samples++;
    if (resolved->cost_unit == COST_NS || resolved->cost_unit == COST_CYCLES) {
        loop->cost += resolved->cost;
        loop->cost_unit = resolved->cost_unit;
    }
    if (sample->access.status == ACCESS_NONE)
        return;
    loop->has_mixed_registers |= sample->evsel->has_mixed_registers || !sample->registers.valid;
    check_name(loop, index, resolved);
    check_hardware(loop, resolved);
    if (sample->calls.status != STACK_ABSENT)
        answer(&loop->callers, true, is_called_from_main(resolved));
}

static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    struct self_test_samples *samples = context;
    const char *function = code_function_name(resolved_code(resolved), resolved->names);
    for (enum loop loop = 0; function && loop < LOOP_COUNT; loop++) {
        if (strcmp(function, loops[loop].function) == 0)
            add_to_loop(&samples->loops[loop], loop, resolved);
    }
    return NULL;
}

struct sample_sink self_test_samples_sink(struct self_test_samples *samples)
{
    return (struct sample_sink){.accept = add_sample, .context = samples};
}
