#include "resolve/types/pools.h"

#include "base/number.h"
#include "base/text.h"
#include "flow/carving.h"
#include "resolve/types/type_flow.h"

#include <fnmatch.h>
#include <string.h>

/* Real frames from the one that chooses a chunk's size to the one that carves it. */
#define MAX_REFILL_DEPTH 5
#define MAX_ARENA_BYTES 64 /* of its struct */
#define SMALLEST_WHOLE_ARENA_BYTES 16384
#define MAX_DEPTH_WITHOUT_DWARF 1
/* Of the function that fills an arena, on each side. */
#define NEIGHBOURS_SEARCHED 128

/* Libraries that seldom come with DWARF, or that have many frames between the two. */
static const char *const pool_functions[] = {
    "_obstack_*",
    "std::pmr::monotonic_buffer_resource::*",
    "std::pmr::*_pool_resource::*",
    "__gnu_cxx::__pool*",
    "boost::pool<*",
    "bumpalo::*",
    "google::protobuf::internal::*Arena::*",
    "llvm::BumpPtrAllocatorImpl<*::StartNewSlab",
    "apr_palloc",
    "apr_pool_create*",
};

/* Whatever these map is theirs to carve. */
static const char *const mapping_allocators[] = {
    "je_*",        "_rjem_*",     "_mi_*",    "mi_*alloc*", "tcmalloc::*",      "TCMalloc_*",
    "_rpmalloc_*", "snmalloc::*", "dlmalloc", "mspace_*",   "_PyObject_Arena*", "_PyMem_Arena*"};

static const char *const allocator_libraries[] = {"libjemalloc*", "libtcmalloc*", "libmimalloc*",
                                                  "libtbbmalloc*"};

static const char *const pool_types[] = {"*arena",    "*bump",       "*allocator",
                                         "pool",      "*[ :]pool",   "*mem*pool",
                                         "*obj*pool", "*block*pool", "*node*pool"};

enum keeper_kind {
    KEEPER_OF_BLOCK,
    KEEPER_HEADER,  /* the block's own */
    KEEPER_OF_SITE, /* what the allocating function works on */
    KEEPER_COUNT,
};

/** Where a pool may have its free pointer. */
struct keepers {
    struct pointee objects[KEEPER_COUNT];
    uint64_t address;              /* as in result_uses.h */
    const struct code_names *code; /* that fills them; may be NULL */
};

static bool is_known_pool(const struct allocation *allocation, const struct heap_block *block)
{
    for (size_t i = 0; i < allocation->frame_count; i++) {
        const struct allocation_frame *frame = &allocation->frames[i];
        const char *name = frame->function ? frame->function->name : frame->code->symbol;
        const char *symbol = frame->code->symbol;
        if (block->is_mapping &&
            (MATCHES(name, mapping_allocators) || MATCHES(symbol, mapping_allocators) ||
             MATCHES(frame->code->dso, allocator_libraries)))
            return true;
        /* Further out, a pool may be calling back. */
        if (i < 3 * (size_t)MAX_REFILL_DEPTH && MATCHES(name, pool_functions))
            return true;
    }
    return false;
}

static bool takes_number(struct dwarfvars *vars, const struct dwarfvars_function *function)
{
    const struct dwarfvars_type *type = NULL;
    for (size_t i = 0; (type = dwarfvars_function_parameter(vars, function, i)); i++) {
        if (type->kind == DWARFVARS_INTEGER && type->size > 1)
            return true;
    }
    return false;
}

/* Many functions return a pointer to bytes, so such a one must also be asked for a number. */
static bool returns_raw_memory(struct dwarfvars *vars, const struct dwarfvars_function *function)
{
    struct pointee result = pointee_of_pointer(vars, dwarfvars_function_result(vars, function));
    if (!result.type || !type_is_generic(result.type))
        return false;
    return takes_number(vars, function) || function_returns_void_pointer(vars, function);
}

static uint64_t pc_of(const struct typed_function *function, uint32_t index)
{
    return function->flow->graph->instructions.items[index].address;
}

static bool is_part_of(const struct typed_function *function, uint32_t index,
                       const struct dwarfvars_function *source)
{
    const struct dwarfvars_function *inner =
        dwarfvars_function_at(function->vars, pc_of(function, index));
    while (inner && inner != source)
        inner = inner->caller;
    return inner == source;
}

/* A buffer that grows takes its contents along, which a pool cannot do. */
static bool moves_contents(const struct typed_function *function,
                           const struct dwarfvars_function *source)
{
    static const char *const copiers[] = {"memcpy*", "memmove*", "__memcpy*"};
    static const char *const freers[] = {"free", "free@*", "_Zd[al]Pv*", "munmap*"};
    bool copies = false, frees = false;
    for (uint32_t i = 0; i < function->flow->graph->instructions.count; i++) {
        if (function->flow->graph->instructions.items[i].flow != FLOW_CALL)
            continue;
        const char *callee = call_callee_name(function, i);
        copies |= MATCHES(callee, copiers) && is_part_of(function, i, source);
        frees |= MATCHES(callee, freers) &&
                 dwarfvars_function_at(function->vars, pc_of(function, i)) == source;
    }
    return copies && frees;
}

static bool real_function_carves(const struct typed_function *function)
{
    SCOPED(carving) carving = carving_make(function->flow);
    carving.takes_slot_counts = true;
    for (uint32_t i = 0; i < function->flow->graph->instructions.count; i++) {
        if (carving_hands_out_at(&carving, i))
            return true;
    }
    return carving_keeps_the_rest(&carving);
}

static bool is_of_type(const struct pointee *place, const struct pointee *object)
{
    return place->type && object->type && pointee_has_same_type(place, object);
}

/* A large struct may have an arena among its members, and other blocks beside that. */
static bool is_in_keeper(const struct pointee *place, const struct keepers *keepers)
{
    if (is_of_type(place, &keepers->objects[KEEPER_OF_BLOCK]) &&
        magnitude(place->offset - keepers->objects[KEEPER_OF_BLOCK].offset) <= MAX_ARENA_BYTES / 2)
        return true;
    return is_of_type(place, &keepers->objects[KEEPER_HEADER]) ||
           (is_of_type(place, &keepers->objects[KEEPER_OF_SITE]) &&
            place->type->size <= MAX_ARENA_BYTES);
}

static struct pointee object_of(struct dwarfvars *vars, const struct dwarfvars_function *function)
{
    return pointee_of_pointer(vars, dwarfvars_function_parameter(vars, function, 0));
}

static struct keepers keepers_of(const struct allocation *allocation, const struct block_type *type)
{
    const struct allocation_frame *site = allocation->site;
    struct keepers keepers = {
        {type->keeper.object, type->start}, type->keeper.address, type->last_user};
    if (site && site->function) {
        keepers.objects[KEEPER_OF_SITE] =
            object_of(binary_variables(site->code->binary), site->function);
        keepers.code = keepers.code && type->keeper.object.type ? keepers.code : site->code;
    }
    for (size_t i = 0; i < COUNT_OF(keepers.objects); i++) {
        if (keepers.objects[i].type && !type_is_aggregate(keepers.objects[i].type))
            keepers.objects[i] = NO_POINTEE;
    }
    return keepers;
}

/* What an inlined function returns is not known. A wrapper's statistics move on too, but they are
 * numbers, and stand apart from the block. */
static bool inlined_function_carves(const struct typed_function *function,
                                    const struct dwarfvars_function *source,
                                    const struct keepers *keepers, const struct result_uses *uses)
{
    SCOPED(carving) carving = carving_make(function->flow);
    /* A local arena may have been dissolved into registers. */
    struct pointee object = object_of(function->vars, source);
    if (uses && !uses->is_kept && is_of_type(&object, &uses->keeper.object))
        return true;
    bool may_be_result = uses && !uses->is_linked && !uses->keeper.address;
    for (uint32_t i = 0; i < function->flow->graph->instructions.count; i++) {
        if (!carving_advances_at(&carving, i) || !is_part_of(function, i, source))
            continue;
        struct pointee advanced = type_flow_of_access(function, pc_of(function, i), OP_STORE);
        if ((pointee_loaded(advanced).type && !may_be_result) || is_in_keeper(&advanced, keepers))
            return true;
    }
    return false;
}

static bool is_inlined(const struct allocation_frame *frame)
{
    return frame->function && frame->function->caller;
}

/* A bit for each argument that the size is made of; none if the block is resized. */
static unsigned size_arguments_of(const char *callee)
{
    static const char *const second[] = {"mmap*", "aligned_alloc*", "memalign*"};
    static const char *const resizers[] = {"*realloc*", "rallocx*", "mremap*"};
    if (!callee || MATCHES(callee, resizers))
        return callee ? 0 : 1;
    if (text_starts_with(callee, "posix_memalign"))
        return 4;
    return MATCHES(callee, second) ? 2 : text_starts_with(callee, "calloc") ? 3 : 1;
}

/** The size in a call. */
struct asked_size {
    unsigned own_arguments; /* that it is made of; 0 if the function chooses it */
    bool may_be_chunks;
};

static struct asked_size size_passed_to(const struct typed_function *function, uint32_t call,
                                        unsigned callee_arguments)
{
    SCOPED(carving) carving = carving_make(function->flow);
    const struct arch *arch = function->flow->graph->arch;
    OWNED_MEMORY uint32_t *state = dataflow_state(function->flow, call, false);
    struct asked_size size = {0};
    for (unsigned i = 0; i < arch->argument_count; i++) {
        if (!(callee_arguments & 1U << i))
            continue;
        size.own_arguments |= carving_arguments_in(&carving, state[arch->arguments[i]]);
        size.may_be_chunks |= carving_may_be_chunk_size(&carving, state[arch->arguments[i]]);
    }
    return size;
}

static bool is_set_aside(const struct result_uses *uses)
{
    return uses->is_kept || uses->is_cut || uses->is_linked;
}

/* What is said of a frame that hands out raw memory. `uses` is NULL unless it is given the block.
 * A pool may give a large object a block of its own, of the size that it was asked for. */
static enum pool_evidence evidence_of_frame(const struct typed_function *function,
                                            const struct allocation_frame *frame,
                                            const struct keepers *keepers, struct asked_size size,
                                            const struct result_uses *uses)
{
    if (is_inlined(frame)) {
        bool carves = !size.own_arguments && size.may_be_chunks &&
                      ((uses && uses->is_cut) ||
                       inlined_function_carves(function, frame->function, keepers, uses));
        return carves ? POOL_LIKELY : POOL_UNEXAMINED;
    }
    if (!real_function_carves(function))
        return POOL_UNEXAMINED;
    if (size.own_arguments || (uses && uses->is_returned && !is_set_aside(uses)))
        return POOL_NONE;
    if (frame->function)
        return POOL_CARVING;
    return size.may_be_chunks ? POOL_LIKELY : POOL_UNEXAMINED;
}

static enum pool_evidence evidence_on_stack(struct typed_functions *functions,
                                            const struct allocation *allocation,
                                            const struct keepers *keepers)
{
    const struct allocation_frame *first = allocation->frames,
                                  *end = first + allocation->frame_count;
    while (first < end && code_is_in_runtime(first->code))
        first++;
    unsigned size_arguments = 0, depth = 0;
    bool is_given_block = true, may_be_chunks = false;
    for (const struct allocation_frame *frame = first;
         frame < end && frame->code->binary && depth < MAX_REFILL_DEPTH; frame++) {
        const struct typed_function *function =
            typed_functions_find(functions, frame->code->binary, frame->code->address);
        uint32_t call =
            function ? flow_graph_holding(function->flow->graph, frame->code->address) : NOT_FOUND;
        /* A frame that stands at no call is a signal's. What that interrupted asked for nothing. */
        if (call == NOT_FOUND || function->flow->graph->instructions.items[call].flow == FLOW_NEXT)
            break;
        if (frame == first)
            size_arguments = size_arguments_of(call_callee_name(function, call));
        /* That pool has carved the block out, and only a further one can carve it up. */
        if (frame->code == first->code && call_reports_pool_block(function, call)) {
            size_arguments = size_passed_to(function, call, 2).own_arguments;
            continue;
        }
        bool is_raw = frame->function ? returns_raw_memory(function->vars, frame->function)
                                      : depth <= MAX_DEPTH_WITHOUT_DWARF;
        if ((frame == first && !size_arguments) ||
            (frame->function && (is_raw || frame == allocation->site) &&
             moves_contents(function, frame->function)))
            return POOL_NONE;
        if (is_inlined(frame) && !is_raw)
            continue;
        struct asked_size size = size_passed_to(function, call, size_arguments);
        size.may_be_chunks |= may_be_chunks;
        struct result_uses uses = {.is_returned = frame->is_tail_call};
        if (is_given_block && !frame->is_tail_call)
            uses = result_uses_find(functions, function, call);
        enum pool_evidence evidence = is_raw ? evidence_of_frame(function, frame, keepers, size,
                                                                 is_given_block ? &uses : NULL)
                                             : POOL_UNEXAMINED;
        if (evidence)
            return evidence;
        if (!is_inlined(frame)) {
            size_arguments = size.own_arguments;
            may_be_chunks = size.may_be_chunks;
            depth += !size_arguments;
            is_given_block &= uses.is_returned;
        }
    }
    return POOL_UNEXAMINED;
}

static bool is_named_as_pool(const struct dwarfvars_type *type)
{
    const char *name = type->plain->name;
    if (text_ends_with(name, "(anonymous)"))
        name = type->name;
    size_t length = strcspn(name, "<");
    length -= text_ends_with(name, "_t") || text_ends_with(name, "_s") ? 2 : 0;
    OWNED_MEMORY char *bare = string_format("%.*s", (int)length, name);
    for (size_t i = 0; i < COUNT_OF(pool_types); i++) {
        if (fnmatch(pool_types[i], bare, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

/* The global is the free pointer, or the start that is added to it. */
static bool is_kept_in_global(const struct typed_function *function,
                              const struct dwarfvars_function *source,
                              const struct keepers *keepers)
{
    const struct flow_graph *graph = function->flow->graph;
    for (uint32_t i = 0; keepers->address && i < graph->instructions.count; i++) {
        const struct instruction *load = &graph->instructions.items[i];
        if (load->access_count == 1 && load->accesses[0].op & OP_LOAD &&
            (uint64_t)load->accesses[0].at.displacement == keepers->address &&
            is_part_of(function, i, source))
            return true;
    }
    return false;
}

static bool carves_from_keeper(const struct typed_function *function, const struct keepers *keepers)
{
    SCOPED(carving) carving = carving_make(function->flow);
    for (uint32_t i = 0; i < function->flow->graph->instructions.count; i++) {
        if (!carving_advances_at(&carving, i))
            continue;
        const struct dwarfvars_function *source =
            dwarfvars_function_at(function->vars, pc_of(function, i));
        if (!source || !function_returns_void_pointer(function->vars, source) ||
            moves_contents(function, source) ||
            !(source->caller || carving_hands_out_at(&carving, i)))
            continue;
        struct pointee advanced = type_flow_of_access(function, pc_of(function, i), OP_STORE);
        if (is_in_keeper(&advanced, keepers) || is_kept_in_global(function, source, keepers))
            return true;
    }
    return false;
}

static bool may_carve_from(struct dwarfvars *vars, const struct dwarfvars_function *function,
                           const struct keepers *keepers)
{
    if (!function || !function_returns_void_pointer(vars, function))
        return false;
    const struct dwarfvars_type *parameter = NULL;
    for (size_t i = 0; (parameter = dwarfvars_function_parameter(vars, function, i)); i++) {
        struct pointee object = pointee_of_pointer(vars, parameter);
        for (size_t j = 0; j < KEEPER_COUNT; j++) {
            if (is_of_type(&object, &keepers->objects[j]))
                return true;
        }
    }
    return keepers->address || keepers->objects[KEEPER_OF_BLOCK].is_from_symbol;
}

/* Spares decoding most functions. */
static bool may_have_carver(struct dwarfvars *vars, uint64_t pc, const struct keepers *keepers)
{
    const struct dwarfvars_function *last = real_function_at(vars, pc);
    bool may = may_carve_from(vars, last, keepers);
    const struct dwarfvars_variable *variable = NULL;
    for (size_t i = 0; !may && last && (variable = dwarfvars_variable_in(vars, pc, i)); i++) {
        may = variable->function != last && may_carve_from(vars, variable->function, keepers);
        last = variable->function;
    }
    return may;
}

/* An arena may get all its memory at the start. The function that carves it is then on no stack,
 * but it was compiled beside the one that fills it. */
static bool has_carving_keeper(struct typed_functions *functions, const struct keepers *keepers)
{
    const struct code_names *code = keepers->code;
    bool has_any = keepers->address;
    for (size_t i = 0; i < COUNT_OF(keepers->objects); i++) {
        const struct dwarfvars_type *keeper = keepers->objects[i].type;
        if (keeper && is_named_as_pool(keeper))
            return true;
        has_any |= keeper != NULL;
    }
    if (!has_any || !code)
        return false;
    struct dwarfvars *vars = binary_variables(code->binary);
    const struct symbol_list *symbols = &binary_symbols(code->binary)->functions;
    size_t own = vec_count_up_to(&symbols->all, code->address);
    size_t end = MIN(own + NEIGHBOURS_SEARCHED, symbols->all.count);
    for (size_t i = own - MIN(own, NEIGHBOURS_SEARCHED); vars && i < end; i++) {
        uint64_t start = symbols->all.items[i].start;
        const struct typed_function *function =
            may_have_carver(vars, start, keepers)
                ? typed_functions_find(functions, code->binary, start)
                : NULL;
        if (function && carves_from_keeper(function, keepers))
            return true;
    }
    return false;
}

static enum pool_evidence find_evidence(struct typed_functions *functions,
                                        const struct allocation *allocation,
                                        const struct block_type *type,
                                        const struct heap_block *block)
{
    if (is_known_pool(allocation, block))
        return POOL_KNOWN;
    struct keepers keepers = keepers_of(allocation, type);
    enum pool_evidence evidence = evidence_on_stack(functions, allocation, &keepers);
    return evidence ? evidence : POOL_NOT_ON_STACK;
}

/* Whether a type is nothing but the link of a free list, or is a union with one. */
static bool is_free_link(struct pointee slot)
{
    if (!slot.type || (slot.type->kind != DWARFVARS_UNION && slot.type->size != POINTER_BYTES))
        return false;
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0; (member = dwarfvars_type_member(slot.vars, slot.type, i)); i++) {
        struct pointee next = pointee_of_pointer(slot.vars, member->type);
        if (next.type && pointee_has_same_type(&next, &slot))
            return true;
    }
    return false;
}

/* Raw storage has a type too, and may be declared wider than bytes for its alignment. */
static bool is_storage(const struct pointee *place)
{
    return pointee_is_in_bytes(place) || (!place->is_array && pointee_is_in_tail(place)) ||
           is_free_link(*place);
}

static bool is_chunk(struct typed_functions *functions, const struct allocation *allocation,
                     const struct block_type *type, const struct heap_block *block,
                     enum pool_evidence *evidence)
{
    struct pointee middle = block_type_at(type, block->size, block->size / 2, 0);
    const struct dwarfvars_type *slot = type->start.type;
    if (is_free_link(type->start) && slot->kind == DWARFVARS_UNION && slot->size <= block->size / 2)
        return true;
    bool is_typed = middle.type && !is_storage(&middle);
    if (is_typed && (type->extent != BLOCK_UNSURE || middle.type->size == block->size))
        return false;
    if (!*evidence)
        *evidence = find_evidence(functions, allocation, type, block);
    bool may_be_arena = !is_typed && block->size >= SMALLEST_WHOLE_ARENA_BYTES;
    if (*evidence == POOL_NOT_ON_STACK && may_be_arena) {
        struct keepers keepers = keepers_of(allocation, type);
        *evidence = has_carving_keeper(functions, &keepers) ? POOL_KEPT : POOL_NONE;
    }
    if (*evidence == POOL_KEPT)
        return may_be_arena;
    return *evidence > (is_typed ? POOL_LIKELY : POOL_NONE);
}

bool block_is_chunk(struct typed_functions *functions, const struct allocation *allocation,
                    const struct block_type *type, const struct heap_block *block,
                    struct pool_verdict *verdict)
{
    if (verdict->block_size != block->size)
        verdict->is_chunk = is_chunk(functions, allocation, type, block, &verdict->evidence);
    verdict->block_size = block->size;
    return verdict->is_chunk;
}
