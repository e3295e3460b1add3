#include "resolve/allocation.h"

#include "base/table.h"
#include "base/text.h"
#include "resolve/site_caller.h"
#include "resolve/tail_calls.h"
#include "sample/heap_protocol.h"

#include <inttypes.h>
#include <xxhash.h>

struct known_allocation {
    XXH128_hash_t key;
    struct allocation *allocation;
};

struct allocation_resolver {
    struct code_resolver *code;
    struct names *names;
    const struct wrapper_globs *wrappers;
    struct tail_finder *tail_calls;
    struct table by_frames;           /* owns them; one stack is the same here in every process */
    struct table by_code, by_address; /* caches, valid for one lookup scope and one code version */
    VEC(struct allocation_frame) frames;
};

struct source_line {
    const char *path;
    unsigned line;
};

struct frame_name {
    const char *text;
    uint64_t position; /* the line or offset in it */
};

struct allocation_resolver *allocation_resolver_new(struct code_resolver *code, struct names *names,
                                                    const struct wrapper_globs *wrappers)
{
    struct allocation_resolver *resolver = NEW(struct allocation_resolver);
    *resolver = (struct allocation_resolver){code,
                                             names,
                                             wrappers,
                                             tail_finder_new(),
                                             .by_frames = TABLE_OF(struct known_allocation),
                                             .by_code = TABLE_OF(struct known_allocation),
                                             .by_address = TABLE_OF(struct known_allocation)};
    return resolver;
}

void allocation_resolver_free(struct allocation_resolver *resolver)
{
    if (!resolver)
        return;
    TABLE_FOR(struct known_allocation, known, &resolver->by_frames) {
        free((void *)known->allocation->frames);
        free(known->allocation);
    }
    tail_finder_free(resolver->tail_calls);
    table_clear(&resolver->by_frames);
    table_clear(&resolver->by_code);
    table_clear(&resolver->by_address);
    vec_clear(&resolver->frames);
    free(resolver);
}

static void add_frames(struct allocation_resolver *resolver, struct allocation_frame frame)
{
    frame.function = code_function(frame.code);
    do {
        frame.role = frame_role_of(frame.code, frame.function, resolver->wrappers);
        vec_push(&resolver->frames, frame);
        frame.function = frame.function ? frame.function->caller : NULL;
    } while (frame.function);
}

/* `callee` is NULL for the allocator. A function that only returns a new block jumps to it. */
static void add_call(struct allocation_resolver *resolver, const struct address_space *space,
                     struct code_names *caller, const struct code_names *callee)
{
    bool calls_allocator =
        !callee || (callee->symbol && text_starts_with(callee->symbol, "operator new"));
    struct tail_path path =
        calls_allocator
            ? tail_path_to_import(resolver->tail_calls, space, caller, is_allocator_entry)
            : tail_path_between(resolver->tail_calls, space, caller, callee);
    /* At a gap there is a function, but no line that is known to have run. */
    for (unsigned i = path.is_gap ? 0 : path.count; i-- > 0;) {
        struct code_names *jump =
            code_resolver_in_binary(resolver->code, path.jumps[i].binary, path.jumps[i].address);
        jump = i ? jump : code_resolver_called_by(resolver->code, jump, caller);
        add_frames(resolver, (struct allocation_frame){jump, .is_tail_call = true});
    }
    add_frames(resolver, (struct allocation_frame){caller, .follows_gap = path.is_gap});
}

/* With none of the user's code on the stack, the outermost wrapper or else the allocator's own
 * caller says most. */
static const struct allocation_frame *choose_site(const struct allocation *allocation)
{
    const struct allocation_frame *best = NULL;
    for (size_t i = 0; i < allocation->frame_count; i++) {
        const struct allocation_frame *frame = &allocation->frames[i];
        if (frame->role == ROLE_USER)
            return frame;
        if (frame->role == ROLE_UNKNOWN)
            return NULL;
        if (frame->role == ROLE_WRAPPER || (!best && frame->code->binary))
            best = frame;
    }
    return best;
}

static struct source_line line_of(const struct allocation *allocation,
                                  const struct allocation_frame *frame)
{
    const struct dwarfvars_function *inner = frame > allocation->frames ? frame[-1].function : NULL;
    if (inner && inner->caller)
        return (struct source_line){inner->call_file, inner->call_line};
    struct source_line source = {0};
    struct debug_info *info =
        code_has_own_lines(frame->code) ? binary_debug_info(frame->code->binary) : NULL;
    source.path = info ? debug_info_source(info, frame->code->address, &source.line) : NULL;
    return source;
}

static struct frame_name name_frame(struct names *names, const struct allocation *allocation,
                                    const struct allocation_frame *frame)
{
    const struct code_names *code = frame->code;
    struct source_line source = line_of(allocation, frame);
    bool has_line = source.path && source.line;
    uint64_t offset = code->address + 1 - (code->symbol ? code->function_start : 0);
    OWNED_MEMORY char *name =
        has_line ? string_format("%s:%u", path_base_name(source.path), source.line)
                 : string_format("%s+0x%" PRIx64, code->symbol ? code->symbol : code->dso, offset);
    return (struct frame_name){names_distinct(names, name, has_line ? source.path : code->dso),
                               has_line ? source.line : offset};
}

static void name_site(struct names *names, struct allocation *allocation)
{
    const struct allocation_frame *site = allocation->site;
    allocation->function_name = site->function && site->function->name
                                    ? names_intern(names, site->function->name)
                                    : site->code->symbol;
    struct frame_name name = name_frame(names, allocation, site);
    allocation->site_name = name.text;
    allocation->site_position = name.position;
    allocation->caller = site_caller_find(allocation);
    if (!allocation->caller)
        return;
    name = name_frame(names, allocation, allocation->caller);
    allocation->caller_name = name.text;
    allocation->caller_position = name.position;
}

static enum unresolved reason_for_no_type(const struct allocation *allocation)
{
    if (allocation->site && !code_is_described(allocation->site->code))
        return UNRESOLVED_FOLDED_CODE;
    if (allocation->site)
        return allocation->site->function ? UNRESOLVED_NO_TYPE : UNRESOLVED_NO_DEBUG_INFO;
    for (size_t i = 0; i < allocation->frame_count; i++) {
        if (allocation->frames[i].code->is_binary_missing)
            return UNRESOLVED_BINARY_MISSING;
    }
    return UNRESOLVED_CODE_UNAVAILABLE;
}

static struct allocation *allocation_new(struct allocation_resolver *resolver)
{
    struct allocation *allocation = NEW(struct allocation);
    allocation->frame_count = resolver->frames.count;
    allocation->frames =
        duplicate(resolver->frames.items, resolver->frames.count * sizeof *allocation->frames);
    allocation->site = choose_site(allocation);
    allocation->unresolved = reason_for_no_type(allocation);
    if (allocation->site)
        name_site(resolver->names, allocation);
    return allocation;
}

static struct allocation *find_by_frames(struct allocation_resolver *resolver,
                                         const struct address_space *space,
                                         struct code_names *const *callers, size_t count)
{
    resolver->frames.count = 0;
    for (size_t i = 0; i < count; i++)
        add_call(resolver, space, callers[i], i ? callers[i - 1] : NULL);
    XXH128_hash_t hash = {0};
    VEC_FOR(frame, &resolver->frames) {
        const uint64_t words[] = {hash.low64, hash.high64, (uintptr_t)frame->code,
                                  frame->is_tail_call, frame->follows_gap};
        hash = XXH3_128bits(words, sizeof words);
    }
    struct known_allocation *known = table_insert(&resolver->by_frames, &hash, NULL);
    if (!known->allocation)
        known->allocation = allocation_new(resolver);
    return known->allocation;
}

static struct allocation *find_by_code(struct allocation_resolver *resolver,
                                       const struct address_space *space,
                                       const struct heap_block *block)
{
    struct code_names *callers[HEAP_MAX_CALLERS] = {0};
    size_t count = MIN(block->caller_count, HEAP_MAX_CALLERS);
    /* The time of the allocation is not known. */
    for (size_t i = 0; i < count; i++)
        callers[i] = code_resolver_find(resolver->code, space, MODE_USER, block->callers[i] - 1, 0);
    for (size_t i = count; i > 1; i--)
        callers[i - 2] = code_resolver_called_by(resolver->code, callers[i - 2], callers[i - 1]);
    XXH128_hash_t hash = XXH3_128bits_withSeed(callers, sizeof callers, space->lookup_scope);
    struct known_allocation *known = table_insert(&resolver->by_code, &hash, NULL);
    if (!known->allocation)
        known->allocation = find_by_frames(resolver, space, callers, count);
    return known->allocation;
}

struct allocation *allocation_of_block(struct allocation_resolver *resolver,
                                       const struct address_space *space,
                                       const struct heap_block *block)
{
    uint64_t seed =
        space->code_version + (code_resolver_has_jit(resolver->code, space) ? space->pid : 0);
    XXH128_hash_t hash =
        XXH3_128bits_withSeed(block->callers, block->caller_count * sizeof *block->callers, seed);
    struct known_allocation *known = table_insert(&resolver->by_address, &hash, NULL);
    if (!known->allocation)
        known->allocation = find_by_code(resolver, space, block);
    return known->allocation;
}
