#include "resolve/site_caller.h"

#include "resolve/pointee.h"
#include "resolve/user_code.h"

#include <string.h>

static struct dwarfvars *vars_of(const struct allocation_frame *frame)
{
    return binary_variables(frame->code->binary);
}

static bool may_hold_pointer(const struct dwarfvars_type *type)
{
    return type && type->kind != DWARFVARS_VOID && type->kind != DWARFVARS_INTEGER &&
           type->kind != DWARFVARS_FLOAT;
}

static const struct dwarfvars_type *parameter_of(const struct allocation_frame *frame, size_t index)
{
    return dwarfvars_function_parameter(vars_of(frame), frame->function, index);
}

/* Whether a block can leave through the result, or through a parameter from `first` on. */
static bool may_hand_out(const struct allocation_frame *frame, size_t first)
{
    for (size_t i = first; parameter_of(frame, i); i++) {
        if (may_hold_pointer(parameter_of(frame, i)))
            return true;
    }
    return may_hold_pointer(dwarfvars_function_result(vars_of(frame), frame->function));
}

static struct pointee object_of(const struct allocation_frame *frame)
{
    return pointee_of_pointer(vars_of(frame), parameter_of(frame, 0));
}

/* As push_back() calls reserve(). A class that is no template may as well be the program's model,
 * which gets each of its arrays from one helper. */
static bool is_same_container(const struct allocation_frame *callee,
                              const struct allocation_frame *caller)
{
    struct pointee inner = object_of(callee), outer = object_of(caller);
    if (!inner.type || !outer.type || !type_is_aggregate(inner.type) ||
        !pointee_has_same_type(&inner, &outer))
        return false;
    bool is_method = callee->function->name && strstr(callee->function->name, ">::");
    return is_method || !may_hand_out(callee, 1);
}

static bool is_asked_for_count(const struct allocation_frame *frame)
{
    const struct dwarfvars_type *first = parameter_of(frame, 0);
    return first && first->kind == DWARFVARS_INTEGER;
}

static struct pointee result_of(const struct allocation_frame *frame)
{
    return pointee_of_pointer(vars_of(frame),
                              dwarfvars_function_result(vars_of(frame), frame->function));
}

/* As new_zeroed_ints() calls new_ints(). With a second pointer it may be getting two blocks. */
static bool is_further_wrapper(const struct allocation_frame *callee,
                               const struct allocation_frame *caller)
{
    struct pointee inner = result_of(callee), outer = result_of(caller);
    if (!inner.type || !outer.type || !pointee_has_same_type(&inner, &outer) ||
        !is_asked_for_count(callee) || !is_asked_for_count(caller))
        return false;
    unsigned pointers = 0;
    const struct dwarfvars_variable *local = NULL;
    for (size_t i = 0; (local = dwarfvars_variable_in(outer.vars, caller->code->address, i)); i++)
        pointers += local->function == caller->function && may_hold_pointer(local->type);
    return pointers <= 1;
}

static bool is_same_function(const struct allocation_frame *a, const struct allocation_frame *b)
{
    if (!a->function || !b->function)
        return a->code->binary == b->code->binary && a->code->symbol &&
               a->code->symbol == b->code->symbol;
    return a->function->name && b->function->name &&
           strcmp(a->function->name, b->function->name) == 0;
}

static bool only_passes_on(const struct allocation_frame *callee,
                           const struct allocation_frame *caller)
{
    return is_same_function(callee, caller) ||
           (callee->function && caller->function &&
            (source_is_installed(caller->function->file) || is_same_container(callee, caller) ||
             is_further_wrapper(callee, caller)));
}

const struct allocation_frame *site_caller_find(const struct allocation *allocation)
{
    const struct allocation_frame *callee = allocation->site,
                                  *end = allocation->frames + allocation->frame_count;
    if (callee->function && !may_hand_out(callee, 0))
        return NULL;
    for (const struct allocation_frame *frame = callee + 1;
         frame < end && frame->role != ROLE_UNKNOWN; frame++) {
        if (frame->role == ROLE_LIBRARY)
            continue;
        if (!only_passes_on(callee, frame))
            return frame;
        callee = frame;
    }
    return NULL;
}
