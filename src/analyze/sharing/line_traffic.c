#include "analyze/sharing/line_traffic.h"

#include <xxhash.h>

#define IDLE_THREADS 0x80000000U

enum memory_kind {
    MEMORY_OF_PROCESS,
    MEMORY_OF_KERNEL,
    MEMORY_OF_FILE,
    MEMORY_PHYSICAL,
};

struct known_accessor {
    struct accessor key;
};

struct line_traffic line_traffic_make(struct traffic_options options)
{
    return (struct line_traffic){options.pairs_lines ? 2 * CACHE_LINE_BYTES : CACHE_LINE_BYTES,
                                 options.keeps_callers ? row_stacks_new() : NULL,
                                 TABLE_OF(struct known_accessor),
                                 TABLE_OF(struct line_access),
                                 TABLE_OF(struct line_interleavings),
                                 .interleavings = interleavings_new()};
}

void line_traffic_clear(struct line_traffic *traffic)
{
    row_stacks_free(traffic->callers);
    table_clear(&traffic->accessors);
    table_clear(&traffic->accesses);
    table_clear(&traffic->lines);
    vec_clear(&traffic->meetings);
    vec_clear(&traffic->reports_hitm);
    interleavings_free(traffic->interleavings);
}

static struct line_id place_in(const struct resolved_sample *resolved, enum memory_kind kind,
                               uint64_t owner, uint64_t address)
{
    const uint64_t memory[] = {resolved->recording_index, kind, owner};
    return (struct line_id){XXH3_64bits(memory, sizeof memory), address};
}

/* Physical addresses come last: pages move, and forked processes share them until one writes. */
static struct line_id place_of(struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    uint64_t address = sample->access.address;
    if (resolved_data(resolved)->is_kernel)
        return place_in(resolved, MEMORY_OF_KERNEL, 0, address);
    const struct region *region = address_space_region(&resolved->thread->process->space, address);
    if (region && region->shared_file)
        return place_in(resolved, MEMORY_OF_FILE, region->shared_file,
                        address - region->origin + region->file_offset);
    if (sample->physical_address && (!region || region->is_shared))
        return place_in(resolved, MEMORY_PHYSICAL, 0, sample->physical_address);
    return place_in(resolved, MEMORY_OF_PROCESS, sample->pid, address);
}

static struct accessor accessor_of(struct resolved_sample *resolved, uint32_t thread)
{
    const struct sample *sample = resolved->sample;
    struct type_names typed = resolved_type_names(resolved);
    return (struct accessor){
        .comm = resolved_comm(resolved),
        .symbol = resolved_code(resolved)->symbol,
        .symbol_label = resolved_symbol_label(resolved),
        .srcline = code_srcline(resolved_code(resolved)),
        .user_line = resolved_user_frame(resolved).srcline,
        .data = resolved_data(resolved)->data,
        .data_label = resolved_data_label(resolved),
        .variable = resolved_data(resolved)->variable,
        .type = typed.type,
        .member = typed.member,
        .holder = resolved_holder(resolved),
        .alloc_caller = resolved_alloc_caller(resolved),
        .recording_index = resolved->recording_index,
        .event_index = resolved->event_index,
        .pid = sample->pid,
        .tid = sample->tid,
        .thread = thread,
        .cpu_node = topology_node_of_cpu(resolved->topology, sample->cpu),
        .data_node = topology_node_of_memory(resolved->topology, sample->physical_address),
        .op = sample->access.op,
        .is_written_back = resolved_is_written_back(resolved),
        .width = sample->access.width,
        .is_inferred = sample->access.method == ADDRESS_INFERRED,
        .is_kernel_memory = resolved_data(resolved)->is_kernel};
}

static struct line_access *access_of(struct line_traffic *traffic, struct resolved_sample *resolved,
                                     const struct accessor *accessor)
{
    const struct data_names *data = resolved_data(resolved);
    struct line_id line = place_of(resolved);
    line.address = line_traffic_line_start(traffic, line.address);
    struct line_access_key key = {
        resolved->sample->access.address, data->has_offset ? data->offset : NO_PLACE_OFFSET,
        interleavings_line_number(traffic->interleavings, line),
        table_index(&traffic->accessors, table_insert(&traffic->accessors, accessor, NULL))};
    bool is_new = false;
    struct line_access *access = table_insert(&traffic->accesses, &key, &is_new);
    if (is_new)
        access->data_path = names_intern(resolved->names, resolved_data_path(resolved));
    return access;
}

static void place_block(const struct line_traffic *traffic, struct visit *visit,
                        const struct sample *sample)
{
    const struct heap_block *block = &sample->block;
    uint64_t line = line_traffic_line_start(traffic, sample->access.address);
    if (sample->access.address - block->start >= block->size)
        return;
    visit->block = block->id;
    visit->block_start = (uint8_t)(MAX(block->start, line) - line);
    visit->block_end = (uint8_t)MIN(block->start + block->size - line, traffic->line_bytes);
}

static void count_interleaving(struct line_traffic *traffic, struct line_access *access,
                               struct interleaving interleaving)
{
    if (interleaving.kind == INTERLEAVING_NONE)
        return;
    struct line_access *other = table_entry(&traffic->accesses, interleaving.other_tag);
    struct line_interleavings *line = table_insert(&traffic->lines, &access->key.line, NULL);
    line->all++;
    access->is_interleaved = other->is_interleaved = true;
    if (interleaving.kind == INTERLEAVING_AT_ONCE) {
        line->writes_at_once += interleaving.has_write;
        access->is_interleaved_at_once = other->is_interleaved_at_once = true;
    }
}

static void note_hardware(struct line_traffic *traffic, struct resolved_sample *resolved)
{
    const struct evsel *evsel = resolved->sample->evsel;
    while (traffic->reports_hitm.count <= resolved->recording_index)
        vec_push(&traffic->reports_hitm, false);
    bool *reports = &traffic->reports_hitm.items[resolved->recording_index];
    *reports = *reports || evsel->reports_hitm ||
               (evsel->op != OP_STORE && resolved_data_source(resolved, PART_SNOOP));
}

static struct snoops snoops_of(uint64_t data_source)
{
    bool is_hitm = data_source_is_hitm(data_source);
    return (struct snoops){is_hitm, is_hitm && data_source_is_remote(data_source),
                           !is_hitm && data_source_is_peer(data_source)};
}

void line_traffic_add(struct line_traffic *traffic, struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    const struct data_names *data = resolved_data(resolved);
    bool is_task = sample->tid && sample->tid != NO_TASK;
    struct visitor visitor = {is_task ? sample->tid : IDLE_THREADS | sample->cpu,
                              resolved->event_index};
    note_hardware(traffic, resolved);
    if (sample->evsel->source->is_clock)
        interleavings_add_tick(traffic->interleavings, visitor, data->data, sample->period);
    if (sample->access.method == ADDRESS_UNKNOWN || sample->mode == MODE_GUEST ||
        data->kind == KIND_PROFILER)
        return;

    struct accessor accessor = accessor_of(resolved, visitor.thread);
    struct line_access *access = access_of(traffic, resolved, &accessor);
    amount_add_sample(&access->amount, resolved);
    access->last = resolved->number;
    snoops_add(&access->snoops, snoops_of(sample->data_source));
    if (traffic->callers)
        row_stacks_add(traffic->callers, table_index(&traffic->accesses, access), resolved);
    struct visit visit = {.visitor = visitor,
                          .time_ns = resolved->time_ns,
                          .object = data->data,
                          .cpu = sample->cpu,
                          .tag = table_index(&traffic->accesses, access),
                          .writes = accessor_surely_writes(&accessor)};
    place_block(traffic, &visit, sample);
    count_interleaving(traffic, access,
                       interleavings_add_visit(traffic->interleavings, access->key.line, &visit));
}

void line_traffic_add_write(struct line_traffic *traffic, struct resolved_sample *resolved,
                            const struct watched_write *write)
{
    if (resolved_data(resolved)->kind == KIND_PROFILER)
        return;
    struct accessor accessor = accessor_of(resolved, write->tid);
    const struct line_access *access = access_of(traffic, resolved, &accessor);
    vec_push(&traffic->meetings, (struct watched_meeting){access->key.line, resolved->number,
                                                          table_index(&traffic->accesses, access),
                                                          write->user_tid, write->count});
}

static void count_meeting(struct line_traffic *traffic, struct watched_meeting *meeting,
                          struct line_access *use)
{
    struct line_access *write = table_entry(&traffic->accesses, meeting->access);
    struct line_interleavings *line = table_insert(&traffic->lines, &write->key.line, NULL);
    write->is_interleaved = write->is_interleaved_at_once = true;
    use->is_interleaved = use->is_interleaved_at_once = true;
    write->watched_writes += meeting->count;
    line->all += meeting->count;
    meeting->count = 0; /* it may meet more of the user's accesses */
}

void line_traffic_finish(struct line_traffic *traffic)
{
    if (traffic->callers)
        row_stacks_finish(traffic->callers);
    if (!traffic->meetings.count)
        return;
    vec_sort_by_key(&traffic->meetings);
    TABLE_FOR(struct line_access, use, &traffic->accesses) {
        uint64_t line = use->key.line;
        size_t end = vec_count_up_to(&traffic->meetings, line);
        for (size_t i = vec_count_below(&traffic->meetings, line); i < end; i++) {
            struct watched_meeting *meeting = &traffic->meetings.items[i];
            if (meeting->user_tid == line_traffic_accessor(traffic, use)->tid &&
                use->amount.first <= meeting->number && meeting->number < use->last)
                count_meeting(traffic, meeting, use);
        }
    }
}
