#include "resolve/types/array_new.h"

#include "base/number.h"
#include "base/text.h"
#include "resolve/types/allocating_call.h"

#include <string.h>

#define COUNT_BYTES 8
/* A cookie is padded to the elements' alignment. */
#define MAX_COOKIE_BYTES 128
#define MAX_MEMBERS_SEARCHED 256

static bool is_array_new(const struct typed_function *function, uint32_t call)
{
    const char *callee = call_callee_name(function, call);
    return callee && (text_starts_with(callee, "_Znam") ||
                      (text_starts_with(callee, "_ZN") && strstr(callee, "naEm")));
}

/* NO_OFFSET unless the value is the base plus a constant. */
static int64_t offset_from(const struct dataflow *flow, uint32_t base, uint32_t value)
{
    struct base_offset bases[2];
    if (value == base)
        return 0;
    bool is_sum = bases_of_sum(flow, (struct base_offset){.value = value}, bases) == 1;
    return is_sum && bases[0].value == base && !bases[0].distance.scale_count
               ? bases[0].distance.offset
               : NO_OFFSET;
}

static bool stores_count_at(const struct typed_function *function, uint32_t call, int64_t offset)
{
    const struct dataflow *flow = function->flow;
    uint32_t block = call_block_value(function, call);
    for (uint32_t i = 0; i < flow->graph->instructions.count; i++) {
        const struct instruction *store = &flow->graph->instructions.items[i];
        const struct operand *stored = &store->effects[0].a;
        if (store->access_count == 1 && store->accesses[0].op == OP_STORE &&
            store->accesses[0].width == COUNT_BYTES && store->effect_count &&
            (stored->kind != OPERAND_CONSTANT || stored->constant) &&
            offset_from(flow, block, flow->addresses[i][0]) == offset)
            return true;
    }
    return false;
}

bool array_new_has_cookie(const struct typed_function *function, uint32_t call,
                          const struct pointee *element, int64_t offset)
{
    if (!element->type || !type_is_aggregate(element->type) || offset < COUNT_BYTES ||
        offset > MAX_COOKIE_BYTES || offset & (offset - 1))
        return false;
    return (offset == COUNT_BYTES || element->type->size % (uint64_t)offset == 0) &&
           is_array_new(function, call) && stores_count_at(function, call, offset - COUNT_BYTES);
}

struct search {
    const struct typed_function *function;
    uint32_t call;
    struct distance bytes;
    struct pointee_choice choice;
    unsigned steps;
};

static void offer(struct search *search, struct pointee element)
{
    if (!element.type || !element.type->size)
        return;
    uint64_t size = element.type->size;
    uint64_t cookie = MAX(COUNT_BYTES, dwarfvars_type_alignment(element.vars, element.type));
    if (search->bytes.offset >= (int64_t)cookie &&
        array_new_has_cookie(search->function, search->call, &element, (int64_t)cookie))
        element.offset = -(int64_t)cookie;
    bool fits = magnitude(wrapping_sum(search->bytes.offset, (uint64_t)element.offset)) % size == 0;
    /* A scale of 1 is that of a product that was not followed. */
    for (unsigned i = 0; i < search->bytes.scale_count; i++)
        fits &= search->bytes.scales[i] == 1 || search->bytes.scales[i] % size == 0;
    if (fits && search->choice.best.type)
        search->choice.is_contradicted |= !pointee_has_same_type(&search->choice.best, &element);
    else if (fits)
        search->choice.best = element;
}

/* The library's containers get their own memory. */
static bool takes_no_array(const struct dwarfvars_member *member)
{
    const char *type = member->type ? member->type->plain->name : "";
    return (member->name && text_starts_with(member->name, "_vptr")) ||
           (!member->is_base_class && text_starts_with(type, "std::") &&
            (strstr(type, "basic_string<") || strstr(type, "::vector<")) && !strstr(type, "_ptr<"));
}

static void offer_pointers_in(struct search *search, struct pointee object)
{
    if (!object.type)
        return;
    if (search->steps++ >= MAX_MEMBERS_SEARCHED) {
        search->choice.is_contradicted = true;
        return;
    }
    offer(search, pointee_of_pointer(object.vars, object.type));
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0; (member = dwarfvars_type_member(object.vars, object.type, i)); i++) {
        if (!takes_no_array(member))
            offer_pointers_in(search, pointee_in_object(object.vars, member->type, 0));
    }
}

static bool is_runtimes(const char *callee)
{
    static const char *const prefixes[] = {"mem", "__mem", "_Zn", "_Zd", "__cxa_", "_Unwind_"};
    for (size_t i = 0; callee && i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(callee, prefixes[i]))
            return true;
    }
    return false;
}

/* An array that goes straight to another function need not be assigned to anything. */
static bool may_pass_it_on(const struct typed_function *function, uint32_t call,
                           const struct dwarfvars_function *source)
{
    const struct flow_graph *graph = function->flow->graph;
    for (uint32_t i = call + 1; i < graph->instructions.count; i++) {
        const struct instruction *other = &graph->instructions.items[i];
        if (other->flow == FLOW_CALL && !is_runtimes(call_callee_name(function, i)) &&
            dwarfvars_function_at(function->vars, other->address) == source)
            return true;
    }
    return false;
}

struct pointee array_new_element(const struct typed_function *function, uint32_t call,
                                 const struct dwarfvars_function *source)
{
    if (!is_array_new(function, call))
        return NO_POINTEE;
    struct dwarfvars *vars = function->vars;
    struct search search = {function, call, .bytes = call_size_argument(function, call, 0)};
    offer_pointers_in(&search, pointee_in_object(vars, dwarfvars_function_result(vars, source), 0));
    const struct dwarfvars_type *type = NULL;
    /* Unless it is inlined, a function is seen to store what it gives to another object. */
    bool may_be_member = source->caller && !may_pass_it_on(function, call, source);
    for (size_t i = 0; may_be_member && (type = dwarfvars_function_parameter(vars, source, i)); i++)
        offer_pointers_in(&search, pointee_of_pointer(vars, type));
    uint64_t pc = function->flow->graph->instructions.items[call].address;
    const struct dwarfvars_variable *local = NULL;
    for (size_t i = 0; (local = dwarfvars_variable_at(vars, pc, i)); i++) {
        if (local->function == source && !local->is_parameter)
            offer_pointers_in(&search, pointee_in_object(vars, local->type, 0));
    }
    struct pointee element = pointee_chosen(search.choice);
    return element.type && !type_is_generic(element.type) ? element : NO_POINTEE;
}
