#include "resolve/types/type_allocation.h"

#include "base/number.h"
#include "base/text.h"
#include "resolve/types/array_new.h"
#include "resolve/types/type_folded.h"

/* Buffers are given round sizes. A header and its payload seldom add up to one. */
#define ROUND_BYTES 500
#define ROUND_BINARY_BYTES 512
#define MAX_TEMPLATE_DEPTH 3

static bool is_named(const struct allocation_frame *frame, const char *prefix)
{
    return frame->function && frame->function->name &&
           text_starts_with(frame->function->name, prefix);
}

static struct pointee first_argument(const struct allocation_frame *frame)
{
    struct dwarfvars *vars = binary_variables(frame->code->binary);
    return pointee_in_object(vars, dwarfvars_function_argument(vars, frame->function, 0), 0);
}

/* The C++ library's own operator new seldom has DWARF. */
static bool is_cpp_allocator(const struct allocation_frame *frame)
{
    if (frame->function)
        return is_named(frame, "operator new") || is_named(frame, "std::__1::__libcpp_");
    const char *symbol = frame->code->symbol;
    return frame->role != ROLE_USER && (!symbol || text_starts_with(symbol, "operator new"));
}

/** The call that a frame stands in. */
struct frame_call {
    const struct typed_function *function;
    uint32_t index; /* NOT_FOUND if the code does not show it */
};

static struct frame_call call_of(struct typed_functions *functions,
                                 const struct allocation_frame *frame)
{
    const struct code_names *code = frame->code;
    const struct typed_function *function =
        typed_functions_find(functions, code->binary, code->address);
    return (struct frame_call){function, function ? call_returning_to(function, code->address + 1)
                                                  : NOT_FOUND};
}

/* A program's own operator new may be an arena. */
static bool cuts_block(struct typed_functions *functions, const struct allocation_frame *frame)
{
    if (!frame->function || !is_named(frame, "operator new"))
        return false;
    struct frame_call call = call_of(functions, frame);
    return call.index != NOT_FOUND && result_uses_find(functions, call.function, call.index).is_cut;
}

static bool is_cpp_library(const struct allocation_frame *frame)
{
    return is_named(frame, "std::") || is_named(frame, "__gnu_cxx::");
}

/* Whether the type is `wanted`, or an instance of a template for it. */
static bool is_made_for(struct pointee type, const struct pointee *wanted, unsigned depth)
{
    if (pointee_has_same_type(&type, wanted))
        return true;
    struct pointee argument = type;
    for (size_t i = 0; depth && (argument.type = dwarfvars_type_argument(type.vars, type.type, i));
         i++) {
        if (is_made_for(argument, wanted, depth - 1))
            return true;
    }
    return false;
}

/* With -flto, gcc may fold the allocator into another type's and inline that. So the container's
 * outermost function has to agree, or to name the twin. */
static struct pointee checked_by_container(struct pointee element,
                                           const struct allocation_frame *frame,
                                           const struct allocation_frame *end)
{
    if (!element.type ||
        dwarfvars_folding_at(element.vars, frame->code->address) != DWARFVARS_FOLDS_ANY)
        return element;
    while (frame + 1 < end && is_cpp_library(frame + 1))
        frame++;
    /* A node is an instance for what it holds. */
    struct pointee held = element, twin = NO_POINTEE, argument = element;
    if (text_starts_with(element.type->plain->name, "std::"))
        held.type = dwarfvars_type_argument(element.vars, element.type, 0);
    argument.vars = binary_variables(frame->code->binary);
    for (size_t i = 0;
         (argument.type = dwarfvars_function_argument(argument.vars, frame->function, i)); i++) {
        if (is_made_for(argument, &element, MAX_TEMPLATE_DEPTH) ||
            (held.type && is_made_for(argument, &held, MAX_TEMPLATE_DEPTH)))
            return element;
        if (!twin.type && pointee_has_same_layout(&argument, &element))
            twin = argument;
    }
    return twin;
}

/* Only the innermost functions count: a constructor may allocate something else. */
static struct pointee type_from_cpp(struct typed_functions *functions,
                                    const struct allocation_frame *frame,
                                    const struct allocation_frame *end)
{
    while (frame < end && is_cpp_allocator(frame) && !cuts_block(functions, frame))
        frame++;
    if (frame == end || !is_cpp_library(frame))
        return NO_POINTEE;
    if (is_named(frame, "std::make_unique") || is_named(frame, "std::__1::make_unique"))
        return first_argument(frame);
    if (!strstr(frame->function->name, ">::allocate"))
        return NO_POINTEE;
    struct dwarfvars *vars = binary_variables(frame->code->binary);
    struct pointee pointee =
        pointee_of_pointer(vars, dwarfvars_function_result(vars, frame->function));
    pointee.is_array = true;
    return checked_by_container(pointee, frame, end);
}

static bool is_rust_allocator(const struct allocation_frame *frame)
{
    static const char *const prefixes[] = {
        "alloc::alloc::", "std::alloc::",     "std::sys::",         "core::alloc::",
        "__rust",         "alloc::raw_vec::", "alloc::boxed::box_", "__rdl_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (is_named(frame, prefixes[i]))
            return true;
    }
    return !frame->function && frame->role != ROLE_USER;
}

/* Not `new_uninit_slice` or `clone`, whose argument is not the block's one object. */
static bool is_rust_box_constructor(const struct allocation_frame *frame)
{
    static const char *const names[] = {"::new<", "::new_in<", "new_uninit<", "new_uninit_in<"};
    for (size_t i = 0; is_named(frame, "alloc::boxed::") && i < COUNT_OF(names); i++) {
        if (strstr(frame->function->name, names[i]))
            return true;
    }
    return false;
}

/* The outermost of a vector's own functions decides: the compiler merges the inner ones of types
 * that have one size. */
static struct block_type type_from_rust(const struct allocation_frame *frame,
                                        const struct allocation_frame *end)
{
    struct block_type found = {0};
    for (; frame < end; frame++) {
        if (is_named(frame, "alloc::raw_vec::RawVec<") || is_named(frame, "alloc::vec::Vec<")) {
            found = (struct block_type){first_argument(frame), BLOCK_ARRAY,
                                        .may_be_twins = code_is_generic(frame->code)};
            found.start.is_array = true;
        } else if (!found.start.type && is_rust_box_constructor(frame)) {
            struct pointee content = first_argument(frame);
            return (struct block_type){content, content.is_array ? BLOCK_ARRAY : BLOCK_FIRST_ONLY,
                                       .may_be_twins = code_is_generic(frame->code)};
        } else if (!is_rust_allocator(frame)) {
            break;
        }
    }
    return found;
}

/* `all` has the type that this call gave, and what the functions inside it did with the block. */
static enum block_extent extent_of(struct frame_call call, const struct result_uses *all,
                                   const struct result_uses *own)
{
    if (all->is_kept)
        return BLOCK_POOLED;
    if (array_new_has_cookie(call.function, call.index, &own->pointee, -own->pointee.offset))
        return BLOCK_ARRAY;
    /* Fortran says what it allocates, and a block of any other size is of an extended type. */
    if (all->pointee.type->is_fortran)
        return all->pointee.is_array ? BLOCK_ARRAY : BLOCK_FIRST_ONLY;
    enum block_extent extent = call_extent(call.function, call.index, &all->pointee);
    bool is_open_ended = type_is_open_ended(all->pointee.vars, all->pointee.type);
    bool is_header =
        !is_open_ended && (own->is_linked || (own->is_returned && own->returned_offset));
    bool is_shared = !is_open_ended && own->has_other_type;
    if (own->is_cut || (extent == BLOCK_UNSURE && (own->is_carved || is_header || is_shared)))
        return BLOCK_FIRST_ONLY;
    return extent;
}

/* The variables of folded code are another function's. */
static void retype_by_result(struct result_uses *uses, const struct allocation_frame *frame)
{
    struct dwarfvars *vars = binary_variables(frame->code->binary);
    uses->pointee = NO_POINTEE;
    uses->is_contradicted = false;
    if (!uses->is_returned || !frame->function)
        return;
    struct pointee result =
        pointee_of_pointer(vars, dwarfvars_function_result(vars, frame->function));
    result.offset = -uses->returned_offset;
    result_uses_add_candidate(uses, result);
}

/* Follows the block outward for as long as each function returns it. */
static struct block_type type_from_uses(struct typed_functions *functions,
                                        const struct allocation_frame *frame,
                                        const struct allocation_frame *end)
{
    struct result_uses all = {0};
    struct block_type found = {0};
    for (; frame < end && frame->code->binary; frame++) {
        if (frame->function && frame->function->caller)
            continue;
        struct frame_call call = call_of(functions, frame);
        if (call.index == NOT_FOUND)
            break;
        struct result_uses uses = result_uses_find(functions, call.function, call.index);
        if (!code_is_described(frame->code))
            retype_by_result(&uses, frame);
        else if (frame->function && !uses.pointee.type && !uses.is_returned && !uses.is_kept &&
                 !uses.is_carved)
            uses.pointee = array_new_element(call.function, call.index, code_function(frame->code));
        if (uses.is_contradicted)
            break;
        const struct dwarfvars_type *before = all.pointee.type;
        uses.pointee.offset = wrapping_sum(uses.pointee.offset, -(uint64_t)all.returned_offset);
        result_uses_add_candidate(&all, uses.pointee);
        if (all.pointee.type != before)
            found.extent = extent_of(call, &all, &uses);
        else if (uses.is_cut && found.extent == BLOCK_UNSURE)
            found.extent = BLOCK_FIRST_ONLY;
        found.later_part = found.later_part ? found.later_part : uses.later_part;
        found.last_user = frame->code;
        found.keeper = uses.keeper;
        found.is_cut = uses.is_cut;
        if (!uses.is_returned)
            break;
        all.is_kept |= uses.is_kept;
        all.returned_offset += uses.returned_offset;
    }
    found.start = all.is_contradicted ? NO_POINTEE : all.pointee;
    return found;
}

struct block_type type_allocation_find(struct typed_functions *functions,
                                       const struct allocation *allocation)
{
    const struct allocation_frame *first = allocation->frames,
                                  *end = first + allocation->frame_count;
    struct pointee object = type_from_cpp(functions, first, end);
    struct block_type named = {object, .extent = object.is_array ? BLOCK_ARRAY : BLOCK_FIRST_ONLY};
    if (!object.type)
        named = type_from_rust(first, end);
    if (named.start.type && named.start.type->size)
        return named;
    return type_from_uses(functions, first, end);
}

static bool is_array(const struct block_type *type, uint64_t bytes)
{
    const struct pointee *first = &type->start;
    if (bytes % first->type->size)
        return false;
    /* A pointer to the last element, or past it, starts no other part. */
    if (type->extent == BLOCK_UNSURE && type->later_part &&
        type->later_part + first->type->size < bytes)
        return false;
    return type->extent == BLOCK_ARRAY ||
           (type->extent == BLOCK_UNSURE && bytes / first->type->size >= FEWEST_UNSURE_ELEMENTS &&
            !type_is_open_ended(first->vars, first->type));
}

/* Whether the first object's trailing array reaches as far as the block and its type allow. */
static bool has_whole_tail(const struct block_type *type, uint64_t bytes)
{
    if (bytes == type->start.type->size)
        return true;
    if (type->extent == BLOCK_UNSURE)
        return bytes % ROUND_BYTES && bytes % ROUND_BINARY_BYTES;
    return type->extent != BLOCK_FIRST_ONLY;
}

struct pointee block_type_at(const struct block_type *type, uint64_t block_size, uint64_t offset,
                             uint64_t stride)
{
    struct pointee place = type->start;
    uint64_t header = magnitude(place.offset);
    if (!place.type || offset < header || block_size <= header)
        return NO_POINTEE;
    uint64_t bytes = block_size - header, size = place.type->size;
    /* With room for more, even the first place may have been handed out again since. */
    if (type->extent == BLOCK_POOLED && bytes / 2 >= size)
        return NO_POINTEE;
    place.offset = (int64_t)(offset - header);
    place.is_array = is_array(type, bytes);
    bool may_run_on = place.is_array || type_is_open_ended(place.vars, place.type);
    if (!may_run_on && (bytes < size || offset - header >= size || (stride && stride % size == 0)))
        return NO_POINTEE;
    pointee_add_index(&place, stride);
    place = pointee_normalized(place);
    if (place.type && !place.is_array && !has_whole_tail(type, bytes) && pointee_is_in_tail(&place))
        return NO_POINTEE;
    return place;
}
