#include "resolve/holders/go_library.h"

#include "base/text.h"
#include "flow/frame_slots.h"
#include "resolve/types/allocating_call.h"

/* The linker makes a struct for each map and channel type. */
static const char *const containers[] = {
    "hash<*,*>",       "map<*,*>",     "hchan<*>", "container/list.List",
    "strings.Builder", "bytes.Buffer", "sync.Map"};
static const char *const boxes[] = {"runtime.iface", "runtime.eface", "sync/atomic.Pointer\\[*"};

static const char *const runtime_code[] = {"runtime.*", "internal/runtime/*"};
static const char *const map_code[] = {"runtime.map*",        "runtime.evacuate*",
                                       "runtime.growWork*",   "runtime.hashGrow",
                                       "runtime.(\\*hmap).*", "internal/runtime/maps.*"};

/* These take the map's type and then the map. */
static const char *const map_operations[] = {"runtime.mapaccess*", "runtime.mapassign*",
                                             "runtime.mapdelete*", "runtime.mapclear"};
/* These take an iterator after that, and the next ones only the iterator. */
static const char *const iteration_starts[] = {"runtime.mapiterinit", "runtime.mapIterStart"};
static const char *const iteration_steps[] = {"runtime.mapiternext", "runtime.mapIterNext"};

static bool has_member(struct dwarfvars *vars, const struct dwarfvars_type *type, size_t index,
                       const char *name)
{
    const struct dwarfvars_member *member = dwarfvars_type_member(vars, type, index);
    return member && member->name && strcmp(member->name, name) == 0;
}

enum type_role go_type_role(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    const char *name = type->plain->name;
    /* A slice type may have a name of its own, which then has its package's before it. */
    bool is_slice = (*name == '[' || strchr(name, '.')) && has_member(vars, type, 0, "array") &&
                    has_member(vars, type, 2, "cap");
    if (is_slice || (strcmp(name, "string") == 0 && has_member(vars, type, 0, "str")))
        return TYPE_IS_VIEW;
    if (MATCHES(name, boxes))
        return TYPE_IS_WRAPPER;
    return MATCHES(name, containers) ? TYPE_IS_CONTAINER : TYPE_IS_PLAIN;
}

const char *go_variable_name(const struct dwarfvars_variable *variable)
{
    const char *name = path_base_name(variable->name);
    return name + (text_starts_with(name, "main.") ? strlen("main.") : *name == '&');
}

bool go_is_runtime(const struct code_names *code)
{
    return code->binary && binary_go_function(code->binary, code->address) &&
           MATCHES(code->symbol, runtime_code);
}

bool go_implements_maps(const struct code_names *code)
{
    return go_is_runtime(code) && MATCHES(code->symbol, map_code);
}

static uint32_t argument_of(const struct dataflow *flow, uint32_t call, unsigned index)
{
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, call, false);
    return state[flow->graph->arch->arguments[index]];
}

/* Loops that do not overlap may have their iterators in one slot. */
static uint32_t start_of_iteration(const struct typed_function *function, uint32_t step)
{
    const struct dataflow *flow = function->flow;
    int32_t iterator = frame_offset_of_value(flow, argument_of(flow, step, 0));
    uint32_t found = NOT_FOUND;
    for (uint32_t i = 0; iterator != NO_OFFSET && i < flow->graph->instructions.count; i++) {
        if (flow->graph->instructions.items[i].flow != FLOW_CALL ||
            !MATCHES(call_callee_name(function, i), iteration_starts) ||
            frame_offset_of_value(flow, argument_of(flow, i, 2)) != iterator)
            continue;
        if (found != NOT_FOUND)
            return NOT_FOUND;
        found = i;
    }
    return found;
}

struct map_argument go_map_of_call(const struct typed_function *function, uint32_t call)
{
    const struct arch *arch = function->flow->graph->arch;
    const char *callee =
        arch->is_go && arch->argument_count ? call_callee_name(function, call) : NULL;
    if (MATCHES(callee, iteration_steps))
        call = start_of_iteration(function, call);
    else if (!MATCHES(callee, map_operations) && !MATCHES(callee, iteration_starts))
        call = NOT_FOUND;
    return (struct map_argument){
        call == NOT_FOUND ? NO_VALUE : argument_of(function->flow, call, 1), call};
}
