#include "analyze/sharing/sharing.h"

/* One sample takes part in two meetings, so this asks for at least two sampled writes. */
#define LEAST_WRITES_AT_ONCE 3
/* An access with this many samples and no meeting belongs to another phase of the program. */
#define SAMPLES_OF_A_PHASE 16

struct access_list {
    VEC(struct contended_access) all;
};

struct sharing *sharing_new(struct traffic_options options)
{
    struct sharing *sharing = NEW(struct sharing);
    sharing->traffic = line_traffic_make(options);
    return sharing;
}

void sharing_free(struct sharing *sharing)
{
    if (!sharing)
        return;
    line_traffic_clear(&sharing->traffic);
    vec_clear(&sharing->lines);
    vec_clear(&sharing->accesses);
    free(sharing);
}

static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    line_traffic_add(context, resolved);
    return NULL;
}

static void add_write(void *context, struct resolved_sample *resolved,
                      const struct watched_write *write)
{
    line_traffic_add_write(context, resolved, write);
}

struct sample_sink sharing_sink(struct sharing *sharing)
{
    return (struct sample_sink){add_sample, &sharing->traffic, .accept_write = add_write};
}

static int by_line_then_thread(const void *left, const void *right)
{
    const struct contended_access *a = left, *b = right;
    if (a->what->key.line != b->what->key.line)
        return COMPARE(a->what->key.line, b->what->key.line);
    return a->by->thread != b->by->thread ? COMPARE(a->by->thread, b->by->thread)
                                          : COMPARE(a->what, b->what);
}

static int by_offset(const void *left, const void *right)
{
    const struct contended_access *a = left, *b = right;
    int order = COMPARE(a->offset, b->offset);
    return order ? order : by_line_then_thread(a, b);
}

static int by_event_then_cost(const void *left, const void *right)
{
    const struct contended_line *a = left, *b = right;
    if (a->main.by->event_index != b->main.by->event_index)
        return COMPARE(a->main.by->event_index, b->main.by->event_index);
    return a->amount.cost != b->amount.cost ? COMPARE(b->amount.cost, a->amount.cost)
                                            : COMPARE(a->first_access, b->first_access);
}

static bool is_interleaved(const struct contended_access *access, enum sharing_evidence evidence)
{
    return evidence == EVIDENCE_HITM ? access->what->is_interleaved
                                     : access->what->is_interleaved_at_once;
}

/* A thread that had the line to itself, or a block that lay there at another time, is no party. */
static struct access_list parties_among(const struct contended_access *accesses, size_t count,
                                        enum sharing_evidence evidence)
{
    struct party {
        struct party_key {
            uint64_t thread;
            const char *data;
        } key;
    };
    SCOPED(table) parties = TABLE_OF(struct party);
    for (const struct contended_access *access = accesses; access < accesses + count; access++) {
        if (is_interleaved(access, evidence))
            table_insert(&parties, &(struct party_key){access->by->thread, access->by->data}, NULL);
    }
    struct access_list list = {0};
    for (const struct contended_access *access = accesses; access < accesses + count; access++) {
        if ((access->what->amount.samples || access->what->watched_writes) &&
            table_find(&parties, &(struct party_key){access->by->thread, access->by->data}))
            vec_push(&list.all, *access);
    }
    return list;
}

static void access_list_clear(struct access_list *list)
{
    vec_clear(&list->all);
}

static struct snoops snoops_among(const struct access_list *parties)
{
    struct snoops snoops = {0};
    VEC_FOR(access, &parties->all)
        snoops_add(&snoops, access->what->snoops);
    return snoops;
}

/* Handing a line over once causes one snoop, and is no contention. */
static bool is_repeated(uint64_t snoops, const struct line_interleavings *met)
{
    return snoops > 1 || (snoops && met->all > 1);
}

static bool has_write(const struct access_list *parties)
{
    VEC_FOR(access, &parties->all) {
        if (accessor_surely_writes(access->by))
            return true;
    }
    return false;
}

static bool has_watched_write(const struct access_list *parties)
{
    VEC_FOR(access, &parties->all) {
        if (access->what->watched_writes)
            return true;
    }
    return false;
}

/* Hardware that reports HitM and saw none outweighs timing. */
static bool has_timing_evidence(const struct sharing *sharing, const struct overview *overview,
                                const struct access_list *parties,
                                const struct line_interleavings *met)
{
    if (met->writes_at_once < LEAST_WRITES_AT_ONCE)
        return false;
    VEC_FOR(access, &parties->all) {
        if (overview->events.items[access->by->event_index].source->is_clock ||
            !sharing->traffic.reports_hitm.items[access->by->recording_index])
            return true;
    }
    return false;
}

/* Buffered writes draw few samples or none. Those that were watched kept pace with another thread's
 * accesses, so together a thread's weigh as much as it has fewer samples than the average thread.
 */
static uint64_t weight_of_watched(const struct access_list *parties,
                                  const struct contended_access *write)
{
    uint64_t samples = 0, threads = 0, own_samples = 0, own_watched = 0;
    VEC_FOR(access, &parties->all) {
        bool is_own = access->by->thread == write->by->thread;
        samples += access->what->amount.samples;
        threads += access == parties->all.items || access->by->thread != access[-1].by->thread;
        own_samples += is_own ? access->what->amount.samples : 0;
        own_watched += is_own ? access->what->watched_writes : 0;
    }
    uint64_t average = samples / MAX(threads, 1), lacking = average - MIN(average, own_samples);
    return MAX(lacking * write->what->watched_writes / MAX(own_watched, 1), 1);
}

static uint64_t weight_of(const struct access_list *parties, const struct contended_access *access,
                          enum sharing_evidence evidence)
{
    const struct line_access *what = access->what;
    if (what->watched_writes)
        return what->amount.samples + weight_of_watched(parties, access);
    bool has_say = evidence == EVIDENCE_HITM || evidence == EVIDENCE_PEER ||
                   what->is_interleaved_at_once || what->amount.samples < SAMPLES_OF_A_PHASE;
    return has_say ? what->amount.samples : 0;
}

static enum sharing_verdict judge(struct access_list *parties, enum sharing_evidence evidence,
                                  unsigned line_bytes)
{
    OWNED_VEC VEC(struct byte_use) uses = {0};
    VEC_FOR(access, &parties->all) {
        unsigned offset = access->offset;
        unsigned width = MIN(MAX(access->by->width, 1U), line_bytes - offset);
        vec_push(&uses, (struct byte_use){access->by->thread, (uint8_t)offset, (uint8_t)width,
                                          accessor_surely_writes(access->by),
                                          .weight = weight_of(parties, access, evidence)});
    }
    enum sharing_verdict verdict = line_verdict(uses.items, uses.count);
    for (size_t i = 0; i < uses.count; i++)
        parties->all.items[i].role = uses.items[i].role;
    return verdict;
}

static bool names_line_better(const struct line_access *a, const struct line_access *b)
{
    uint64_t of_a = a->snoops.hitm + a->snoops.peer, of_b = b->snoops.hitm + b->snoops.peer;
    return of_a != of_b ? of_a > of_b : a->amount.samples > b->amount.samples;
}

/* Of one block's samples, some may have no holder. */
static bool is_one_object(const struct accessor *a, const struct accessor *b)
{
    return a->data == b->data && a->alloc_caller == b->alloc_caller &&
           (a->holder == b->holder || !a->holder || !b->holder);
}

/* The parties are in the order of their threads. */
static void add_up(struct contended_line *line, const struct access_list *parties)
{
    line->main = parties->all.items[0];
    VEC_FOR(access, &parties->all) {
        if (names_line_better(access->what, line->main.what))
            line->main = *access;
    }
    line->address = line->main.what->key.address - line->main.offset;
    line->snoops = snoops_among(parties);
    VEC_FOR(access, &parties->all) {
        const struct accessor *by = access->by;
        struct amount amount = access->what->amount;
        if (by->event_index == line->main.by->event_index) {
            line->amount.samples += amount.samples;
            line->amount.cost += amount.cost;
        }
        line->loads += by->op & OP_LOAD ? amount.samples : 0;
        line->stores += by->op & OP_STORE ? amount.samples : 0;
        line->watched_writes += access->what->watched_writes;
        line->thread_count += access == parties->all.items || by->thread != access[-1].by->thread;
        line->spans_objects |= !is_one_object(by, line->main.by);
        line->spans_processes |= by->pid != line->main.by->pid;
        line->spans_nodes |=
            by->cpu_node != line->main.by->cpu_node && by->cpu_node != NO_NUMA_NODE;
        line->has_victim |= access->role == ROLE_VICTIM;
    }
}

static void add_line(struct sharing *sharing, struct access_list *parties,
                     enum sharing_evidence evidence)
{
    struct contended_line line = {judge(parties, evidence, sharing->traffic.line_bytes), evidence,
                                  .first_access = sharing->accesses.count,
                                  .access_count = parties->all.count};
    add_up(&line, parties);
    vec_push(&sharing->lines, line);
    sharing->stray_hitm -= line.snoops.hitm;
    sharing->stray_peer -= line.snoops.peer;
    vec_sort(&parties->all, by_offset);
    VEC_FOR(access, &parties->all)
        vec_push(&sharing->accesses, *access);
}

static void examine_line(struct sharing *sharing, const struct overview *overview,
                         const struct contended_access *accesses, size_t count)
{
    const struct line_interleavings *met =
        table_find(&sharing->traffic.lines, &accesses->what->key.line);
    SCOPED(access_list) in_turn = parties_among(accesses, count, EVIDENCE_HITM);
    SCOPED(access_list) at_once = parties_among(accesses, count, EVIDENCE_TIMING);
    struct snoops snoops = snoops_among(&in_turn);
    if (is_repeated(snoops.hitm, met))
        add_line(sharing, &in_turn, EVIDENCE_HITM);
    else if (is_repeated(snoops.peer, met) && has_write(&in_turn))
        add_line(sharing, &in_turn, EVIDENCE_PEER);
    else if (has_watched_write(&at_once))
        add_line(sharing, &at_once, EVIDENCE_WATCHPOINT);
    else if (has_timing_evidence(sharing, overview, &at_once, met))
        add_line(sharing, &at_once, EVIDENCE_TIMING);
}

static bool has_several_threads(const struct table *accessors)
{
    for (size_t i = 1; i < accessors->count; i++) {
        const struct accessor *a = table_entry(accessors, i - 1), *b = table_entry(accessors, i);
        if (a->recording_index == b->recording_index && a->thread != b->thread)
            return true;
    }
    return false;
}

void sharing_finish(struct sharing *sharing, const struct overview *overview)
{
    struct line_traffic *traffic = &sharing->traffic;
    line_traffic_finish(traffic);
    OWNED_VEC VEC(struct contended_access) shared = {0};
    TABLE_FOR(struct line_access, access, &traffic->accesses) {
        sharing->stray_hitm += access->snoops.hitm;
        sharing->stray_peer += access->snoops.peer;
        if (table_find(&traffic->lines, &access->key.line))
            vec_push(&shared, (struct contended_access){
                                  line_traffic_accessor(traffic, access), access,
                                  .offset = access->key.address % traffic->line_bytes});
    }
    vec_sort(&shared, by_line_then_thread);
    for (size_t first = 0, end = 0; first < shared.count; first = end) {
        uint32_t line = shared.items[first].what->key.line;
        while (end < shared.count && shared.items[end].what->key.line == line)
            end++;
        examine_line(sharing, overview, shared.items + first, end - first);
    }
    vec_sort(&sharing->lines, by_event_then_cost);
    sharing->has_several_threads = has_several_threads(&traffic->accessors);
}
