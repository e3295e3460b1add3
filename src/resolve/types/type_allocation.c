#include "resolve/types/type_allocation.h"

#include "base/number.h"
#include "base/text.h"
#include "resolve/types/result_uses.h"

/* A block that could hold a few objects is as likely one larger object that starts with the type.
 */
#define FEWEST_UNSURE_ELEMENTS 32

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
    return frame->function
               ? is_named(frame, "operator new") || is_named(frame, "std::__1::__libcpp_")
               : frame->role != ROLE_USER;
}

/* Only the innermost functions count: a constructor may allocate something else. */
static struct pointee type_from_cpp(const struct allocation_frame *frame,
                                    const struct allocation_frame *end)
{
    while (frame < end && is_cpp_allocator(frame))
        frame++;
    if (frame == end || !(is_named(frame, "std::") || is_named(frame, "__gnu_cxx::")))
        return NO_POINTEE;
    if (is_named(frame, "std::make_unique") || is_named(frame, "std::__1::make_unique"))
        return first_argument(frame);
    if (!strstr(frame->function->name, ">::allocate"))
        return NO_POINTEE;
    struct dwarfvars *vars = binary_variables(frame->code->binary);
    struct pointee pointee =
        pointee_of_pointer(vars, dwarfvars_function_result(vars, frame->function));
    pointee.is_array = true;
    return pointee;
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
static struct pointee type_from_rust(const struct allocation_frame *frame,
                                     const struct allocation_frame *end)
{
    struct pointee found = NO_POINTEE;
    for (; frame < end; frame++) {
        if (is_named(frame, "alloc::raw_vec::RawVec<") || is_named(frame, "alloc::vec::Vec<")) {
            found = first_argument(frame);
            found.is_array = true;
        } else if (!found.type && is_rust_box_constructor(frame)) {
            return first_argument(frame);
        } else if (!is_rust_allocator(frame)) {
            break;
        }
    }
    return found;
}

/* `all` has the type that this call gave, and what the functions inside it did with the block. */
static enum block_extent extent_of(const struct typed_function *function, uint32_t call,
                                   const struct result_uses *all, bool is_carved)
{
    if (all->is_kept || type_is_open_ended(all->pointee.vars, all->pointee.type))
        return BLOCK_FIRST_ONLY;
    enum block_extent extent = call_extent(function, call, all->pointee.type->size);
    return is_carved && extent == BLOCK_UNSURE ? BLOCK_FIRST_ONLY : extent;
}

/* Follows the block outward for as long as each function returns it. */
static struct block_type type_from_uses(struct typed_functions *functions,
                                        const struct allocation_frame *frame,
                                        const struct allocation_frame *end)
{
    struct result_uses all = {0};
    enum block_extent extent = BLOCK_UNSURE;
    for (; frame < end && frame->code->binary; frame++) {
        const struct code_names *call = frame->code;
        if (frame->function && frame->function->caller)
            continue;
        const struct typed_function *function =
            typed_functions_find(functions, call->binary, call->address);
        uint32_t index = function ? call_returning_to(function, call->address + 1) : NOT_FOUND;
        if (index == NOT_FOUND)
            break;
        struct result_uses uses = result_uses_find(functions, function, index);
        if (uses.is_contradicted)
            break;
        const struct dwarfvars_type *before = all.pointee.type;
        uses.pointee.offset = wrapping_sum(uses.pointee.offset, -(uint64_t)all.returned_offset);
        result_uses_add_candidate(&all, uses.pointee);
        if (all.pointee.type != before)
            extent = extent_of(function, index, &all, uses.is_carved);
        if (!uses.is_returned)
            break;
        all.is_kept |= uses.is_kept;
        all.returned_offset += uses.returned_offset;
    }
    return (struct block_type){all.is_contradicted ? NO_POINTEE : all.pointee, extent};
}

struct block_type type_allocation_find(struct typed_functions *functions,
                                       const struct allocation *allocation)
{
    const struct allocation_frame *first = allocation->frames,
                                  *end = first + allocation->frame_count;
    struct pointee named = type_from_cpp(first, end);
    if (!named.type)
        named = type_from_rust(first, end);
    if (named.type && named.type->size)
        return (struct block_type){named, named.is_array ? BLOCK_ARRAY : BLOCK_FIRST_ONLY};
    return type_from_uses(functions, first, end);
}

static bool is_array(const struct block_type *type, uint64_t bytes)
{
    uint64_t size = type->start.type->size;
    if (bytes % size || type->extent == BLOCK_FIRST_ONLY)
        return false;
    return type->extent == BLOCK_ARRAY || bytes / size >= FEWEST_UNSURE_ELEMENTS;
}

struct pointee block_type_at(const struct block_type *type, uint64_t block_size, uint64_t offset,
                             uint64_t stride)
{
    struct pointee place = type->start;
    uint64_t header = magnitude(place.offset);
    if (!place.type || offset < header || block_size <= header)
        return NO_POINTEE;
    uint64_t bytes = block_size - header, size = place.type->size;
    place.offset = (int64_t)(offset - header);
    place.is_array = is_array(type, bytes);
    bool may_run_on = place.is_array || type_is_open_ended(place.vars, place.type);
    if (!may_run_on && (bytes < size || offset - header >= size || (stride && stride % size == 0)))
        return NO_POINTEE;
    pointee_add_index(&place, stride);
    return pointee_normalized(place);
}
