#include "record/heap/merge.h"

/** What an owner of a ring has defined. */
struct stack_slots {
    struct allocation_stack *stacks[HEAP_STACK_SLOTS];
    uint64_t callers[HEAP_MAX_DEPTH]; /* they end with the last stack */
    uint32_t depth;
};

/** The events of one ring, through all its owners. */
struct stream {
    struct heap_chunk *first, *last;
    uint32_t position;               /* in `first` */
    struct tracked_process *process; /* that `first` is from */
    struct stack_slots *slots;
    struct live_block ended; /* by its last free or unmap; the id is 0 for none */
    bool ended_was_mapped;
};

struct waiting_stream {
    uint64_t ticks; /* of its next event */
    struct stream *stream;
};

struct process_entry {
    uint32_t key;
    struct tracked_process *process;
};

struct heap_merge {
    struct heap_rings *rings;
    struct allocation_stacks stacks;
    struct table processes;
    uint64_t next_block_id;
    bool any_shim_started;
    struct stream streams[HEAP_RING_COUNT];
    VEC(struct waiting_stream) waiting; /* those that have events, the earliest last */
};

void tracked_process_abandon(struct tracked_process *process, unsigned cause)
{
    heap_forget_blocks(&process->heap);
    process->tracking = TRACKING_ABANDONED;
    process->cause = cause;
}

struct heap_merge *heap_merge_new(struct heap_rings *rings)
{
    struct heap_merge *merge = NEW(struct heap_merge);
    merge->rings = rings;
    merge->stacks = allocation_stacks_make();
    merge->processes = TABLE_OF(struct process_entry);
    merge->next_block_id = 1;
    return merge;
}

struct tracked_process *heap_merge_process(struct heap_merge *merge, uint32_t pid)
{
    struct process_entry *entry = table_insert(&merge->processes, &pid, NULL);
    if (!entry->process)
        entry->process = NEW(struct tracked_process);
    return entry->process;
}

struct tracked_process *heap_merge_process_at(const struct heap_merge *merge, size_t index)
{
    if (index >= merge->processes.count)
        return NULL;
    return ((const struct process_entry *)table_entry(&merge->processes, index))->process;
}

uint64_t heap_merge_next_block_id(const struct heap_merge *merge)
{
    return merge->next_block_id;
}

bool heap_merge_any_shim_started(const struct heap_merge *merge)
{
    return merge->any_shim_started;
}

static void forget_ended(struct stream *stream)
{
    if (stream->ended.id)
        stream->ended.stack->users--;
    stream->ended.id = 0;
}

static void forget_owner(struct stream *stream)
{
    forget_ended(stream);
    for (size_t i = 0; stream->slots && i < HEAP_STACK_SLOTS; i++) {
        if (stream->slots->stacks[i])
            stream->slots->stacks[i]->users--;
    }
    free(TAKE(stream->slots));
}

static void drop_chunk(struct heap_merge *merge, struct stream *stream)
{
    struct heap_chunk *chunk = stream->first;
    if (chunk->is_last)
        forget_owner(stream);
    stream->first = chunk->next;
    stream->position = 0;
    stream->process = stream->first ? heap_merge_process(merge, stream->first->pid) : NULL;
    heap_rings_return(merge->rings, chunk);
}

void heap_merge_free(struct heap_merge *merge)
{
    if (!merge)
        return;
    for (struct stream *stream = merge->streams; stream < merge->streams + HEAP_RING_COUNT;
         stream++) {
        while (stream->first)
            drop_chunk(merge, stream);
        forget_owner(stream);
    }
    TABLE_FOR(struct process_entry, entry, &merge->processes) {
        heap_clear(&entry->process->heap);
        free(entry->process);
    }
    table_clear(&merge->processes);
    allocation_stacks_clear(&merge->stacks);
    vec_clear(&merge->waiting);
    free(merge);
}

/* False if it keeps callers that there are not, or has too many. */
static bool define_stack(struct heap_merge *merge, struct stream *stream, uint64_t operand,
                         const uint64_t *added_callers)
{
    if (!stream->slots)
        stream->slots = NEW(struct stack_slots);
    struct stack_slots *slots = stream->slots;
    uint64_t kept = heap_callers_kept(operand);
    uint32_t added = heap_callers_added(operand);
    if (kept > slots->depth || kept + added > HEAP_MAX_DEPTH)
        return false;
    slots->depth = (uint32_t)kept + added;
    uint64_t *callers = slots->callers + HEAP_MAX_DEPTH - slots->depth;
    for (uint32_t i = 0; i < added; i++)
        callers[i] = added_callers[added - 1 - i];
    struct allocation_stack **slot = &slots->stacks[operand % HEAP_STACK_SLOTS], *old = *slot;
    *slot = allocation_stacks_intern(&merge->stacks, callers, MIN(slots->depth, HEAP_MAX_CALLERS));
    if (old)
        old->users--;
    return true;
}

static inline void add_block(struct stream *stream, const struct live_block *block, bool is_mapped)
{
    if (is_mapped)
        heap_map(&stream->process->heap, block);
    else
        block_set_add(&stream->process->heap.allocated, block);
}

static inline void start_block(struct heap_merge *merge, struct stream *stream, uint64_t start,
                               uint64_t word, unsigned kind)
{
    struct live_block block = {start, word / HEAP_STACK_SLOTS, merge->next_block_id++,
                               stream->slots ? stream->slots->stacks[word % HEAP_STACK_SLOTS]
                                             : NULL};
    if (block.stack && kind == HEAP_POOL_ALLOCATE)
        block_set_add_nested(&stream->process->heap.pooled, &block);
    else if (block.stack)
        add_block(stream, &block, kind != HEAP_ALLOCATE);
}

static inline void apply(struct heap_merge *merge, struct stream *stream, unsigned kind,
                         uint64_t operand, const uint64_t *words)
{
    struct tracked_process *process = stream->process;
    if (process->tracking == TRACKING_ABANDONED)
        return;
    switch (kind) {
    case HEAP_START:
    case HEAP_BYPASSED:
        merge->any_shim_started = true;
        heap_forget_blocks(&process->heap);
        process->tracking = TRACKING_ON;
        process->cause = kind == HEAP_BYPASSED ? UNTRACKED_BYPASSED : 0;
        process->thread_pointer = operand;
        break;
    case HEAP_ALLOCATE:
    case HEAP_MAP:
    case HEAP_POOL_ALLOCATE:
        start_block(merge, stream, operand, words[0], kind);
        break;
    case HEAP_POOL_FREE:
        heap_free_pooled(&process->heap, operand);
        break;
    case HEAP_FREE:
    case HEAP_UNMAP:
        forget_ended(stream);
        stream->ended_was_mapped = kind == HEAP_UNMAP;
        if (kind == HEAP_UNMAP)
            stream->ended = heap_unmap(&process->heap, operand, words[0] / HEAP_STACK_SLOTS);
        else
            heap_free(&process->heap, operand, &stream->ended);
        break;
    case HEAP_REMAP:
        if (stream->ended.id)
            start_block(merge, stream, operand, words[0], kind);
        break;
    case HEAP_UNDO:
        if (stream->ended.id && (!operand || operand == stream->ended.start))
            add_block(stream, &stream->ended, stream->ended_was_mapped);
        break;
    default:
        break;
    }
}

/* More than any chunk has, if it is no event. */
static inline uint64_t words_after_header(unsigned kind, uint64_t operand)
{
    switch (kind) {
    case HEAP_START:
    case HEAP_BYPASSED:
    case HEAP_FREE:
    case HEAP_POOL_FREE:
    case HEAP_UNDO:
        return 0;
    case HEAP_POOL_ALLOCATE:
    case HEAP_ALLOCATE:
    case HEAP_MAP:
    case HEAP_UNMAP:
    case HEAP_REMAP:
        return 1;
    case HEAP_STACK:
        return heap_callers_added(operand);
    default:
        return HEAP_RING_WORDS;
    }
}

/* Stops before the first event after the limit, and returns false if there is none. */
static bool run_stream(struct heap_merge *merge, struct stream *stream, uint64_t limit)
{
    for (; stream->first; drop_chunk(merge, stream)) {
        const struct heap_chunk *chunk = stream->first;
        while (chunk->count - stream->position >= HEAP_HEADER_WORDS) {
            const uint64_t *event = chunk->words + stream->position;
            if (event[0] > limit)
                return true;
            unsigned kind = event[1] >> HEAP_KIND_SHIFT;
            uint64_t operand = event[1] & HEAP_OPERAND_MASK;
            uint64_t size = HEAP_HEADER_WORDS + words_after_header(kind, operand);
            /* The workload has written over its ring. */
            if (size > chunk->count - stream->position ||
                (kind == HEAP_STACK &&
                 !define_stack(merge, stream, operand, event + HEAP_HEADER_WORDS))) {
                tracked_process_abandon(stream->process, UNTRACKED_OVERWRITTEN);
                break;
            }
            apply(merge, stream, kind, operand, event + HEAP_HEADER_WORDS);
            stream->position += (uint32_t)size;
        }
    }
    return false;
}

static void run_and_queue(struct heap_merge *merge, struct stream *stream, uint64_t limit)
{
    if (!run_stream(merge, stream, limit))
        return;
    struct waiting_stream entry = {stream->first->words[stream->position], stream};
    vec_push(&merge->waiting, entry);
    struct waiting_stream *place = vec_last(&merge->waiting);
    for (; place > merge->waiting.items && place[-1].ticks < entry.ticks; place--)
        place[0] = place[-1];
    *place = entry;
}

static void take_chunk(struct heap_merge *merge, struct heap_chunk *chunk)
{
    struct stream *stream = &merge->streams[chunk->ring];
    chunk->next = NULL;
    if (stream->first) {
        stream->last->next = chunk;
        stream->last = chunk;
        return;
    }
    stream->first = stream->last = chunk;
    stream->process = heap_merge_process(merge, chunk->pid);
    run_and_queue(merge, stream, 0);
}

void heap_merge_advance(struct heap_merge *merge, uint64_t time_ns)
{
    uint64_t limit = 0;
    for (struct heap_chunk *chunk = heap_rings_take(merge->rings, time_ns, &limit), *next; chunk;
         chunk = next) {
        next = chunk->next;
        take_chunk(merge, chunk);
    }
    while (merge->waiting.count && vec_last(&merge->waiting)->ticks <= limit) {
        struct stream *stream = vec_pop(&merge->waiting).stream;
        run_and_queue(merge, stream,
                      merge->waiting.count ? MIN(limit, vec_last(&merge->waiting)->ticks) : limit);
    }
}
