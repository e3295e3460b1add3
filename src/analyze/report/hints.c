#include "analyze/report/hints.h"

#include "analyze/type_shape.h"
#include "base/clock.h"
#include "sample/data_source.h"

/* Little can be moved about in a struct of two words. */
#define SMALLEST_TYPE_BYTES 17
/* The least share of an event's cost that is worth following. */
#define NOTABLE_SHARE 0.1
#define FEWEST_INTERLEAVINGS 4
#define INTERLEAVING_NS (5 * NS_PER_MS)
/* A line that was seen to be contended is watched again well within this time. */
#define WATCHED_NS NS_PER_SECOND
#define WATCHED_LINES 61
/* Contended lines are few and hot, so they outlast the others in a small table. */
#define RECENT_LINES 1021

/** A quick guess, in constant memory, at which samples are on contended lines. */
struct contention {
    uint32_t first_tid, threads; /* counted up to two */
    struct recent_line {
        uint64_t line, time_ns;
        uint32_t pid, tid, cpu;
        bool writes;
    } recent[RECENT_LINES], watched[WATCHED_LINES];
    bool has_watched;
};

static struct recent_line recent_line_of(const struct sample *sample)
{
    return (struct recent_line){sample->access.address / CACHE_LINE_BYTES,
                                sample->time,
                                sample->pid,
                                sample->tid,
                                sample->cpu,
                                sample->access.op & OP_STORE};
}

static bool is_watched(const struct contention *contention, struct recent_line now)
{
    const struct recent_line *write = &contention->watched[now.line % WATCHED_LINES];
    return write->line == now.line && write->pid == now.pid &&
           now.time_ns - write->time_ns < WATCHED_NS;
}

/* Takes one recording's samples in time order. True if the hardware reported HitM, if a watchpoint
 * saw contention for the sample's line, or if another thread has just used that line and one of the
 * two wrote to it. */
static bool contention_watch(struct contention *contention, const struct sample *sample)
{
    if (sample->access.method == ADDRESS_UNKNOWN)
        return false;
    if (data_source_is_hitm(sample->data_source) ||
        (contention->has_watched && is_watched(contention, recent_line_of(sample))))
        return true;
    /* Most programs have one thread, and need not pay for the table. */
    if (contention->threads < 2) {
        contention->threads += !contention->threads || contention->first_tid != sample->tid;
        contention->first_tid = sample->tid;
        return false;
    }
    struct recent_line now = recent_line_of(sample);
    struct recent_line *latest = &contention->recent[now.line % RECENT_LINES];
    /* The test that is easiest to predict comes first. */
    bool interleaves = latest->tid != now.tid && latest->line == now.line &&
                       latest->pid == now.pid && (latest->cpu != now.cpu || now.cpu == NO_CPU) &&
                       now.time_ns - latest->time_ns < INTERLEAVING_NS;
    bool has_writer = latest->writes || now.writes;
    *latest = now;
    return interleaves && has_writer;
}

/** The cost of a function or of one unit's copy of a type, in the recording being read. */
struct subject {
    struct subject_key {
        const void *what;
        uint32_t event_index;
        uint16_t kind, offset; /* into a type, while the recording is read */
    } key;
    struct dwarfvars *vars;
    struct amount amount;
};

/** Likewise by name, over all recordings. */
struct named_subject {
    struct subject_key key;
    struct amount amount;
    const char *identity;
    bool is_ambiguous;
};

struct identified_type {
    const struct dwarfvars_type *key;
    const char *identity;
};

struct hints {
    bool looks_at_types;
    struct names *names;
    struct table subjects, named;
    struct contention contention;
};

struct hints *hints_new(bool looks_at_types)
{
    struct hints *hints = NEW(struct hints);
    hints->looks_at_types = looks_at_types;
    hints->subjects = TABLE_OF(struct subject);
    hints->named = TABLE_OF(struct named_subject);
    return hints;
}

void hints_free(struct hints *hints)
{
    if (!hints)
        return;
    table_clear(&hints->subjects);
    table_clear(&hints->named);
    free(hints);
}

static struct subject *charge(struct hints *hints, struct subject_key key,
                              const struct resolved_sample *resolved)
{
    struct subject *subject = table_insert(&hints->subjects, &key, NULL);
    amount_add_sample(&subject->amount, resolved);
    return subject;
}

static void charge_code_and_type(struct hints *hints, struct resolved_sample *resolved)
{
    const struct code_names *code = resolved_code(resolved);
    if (code->binary && code->function_start && !resolved_is_in_shim(resolved))
        charge(hints, (struct subject_key){code->label, resolved->event_index, HINT_FUNCTION, 0},
               resolved);
    const struct pointee *at = hints->looks_at_types ? &resolved_type(resolved)->at : NULL;
    if (!at || !at->type || at->type->kind != DWARFVARS_STRUCT)
        return;
    uint16_t offset = (uint16_t)MIN(at->offset, UINT16_MAX);
    charge(hints, (struct subject_key){at->type, resolved->event_index, HINT_TYPE, offset},
           resolved)
        ->vars = at->vars;
}

void hints_add_write(struct hints *hints, const struct resolved_sample *resolved)
{
    struct recent_line write = recent_line_of(resolved->sample);
    hints->contention.watched[write.line % WATCHED_LINES] = write;
    hints->contention.has_watched = true;
}

void hints_add(struct hints *hints, struct resolved_sample *resolved)
{
    hints->names = resolved->names;
    if (contention_watch(&hints->contention, resolved->sample)) {
        struct named_subject *sharing =
            table_insert(&hints->named,
                         &(struct subject_key){NULL, resolved->event_index, HINT_SHARING, 0}, NULL);
        amount_add_sample(&sharing->amount, resolved);
    }
    charge_code_and_type(hints, resolved);
}

static void add_by_name(struct hints *hints, const struct subject *subject, const char *name,
                        const char *identity)
{
    struct subject_key key = subject->key;
    key.what = name;
    key.offset = 0;
    struct named_subject *named = table_insert(&hints->named, &key, NULL);
    named->is_ambiguous |= named->identity && named->identity != identity;
    named->identity = identity;
    amount_add(&named->amount, subject->amount);
}

void hints_end_recording(struct hints *hints)
{
    SCOPED(table) identities = TABLE_OF(struct identified_type);
    TABLE_FOR(struct subject, subject, &hints->subjects) {
        if (subject->key.kind == HINT_FUNCTION) {
            add_by_name(hints, subject, subject->key.what, NULL);
            continue;
        }
        struct pointee at = {subject->vars, subject->key.what, .offset = subject->key.offset};
        const struct dwarfvars_type *type = pointee_in_own_type(at).type;
        if (type->size < SMALLEST_TYPE_BYTES || type_is_from_library(subject->vars, type))
            continue;
        struct identified_type *known = table_insert(&identities, &type, NULL);
        if (!known->identity)
            known->identity = type_shape_identity(subject->vars, type, hints->names);
        add_by_name(hints, subject, names_intern(hints->names, type_display_name(type)),
                    known->identity);
    }
    table_clear(&hints->subjects);
    hints->contention = (struct contention){0};
}

/* Cost beats a mere count, such as that of the stores beside perf mem's loads. */
static uint32_t main_event(const struct overview *overview)
{
    uint32_t best = 0;
    uint64_t best_score = 0;
    for (uint32_t i = 0; i < overview->events.count; i++) {
        const struct event_overview *event = &overview->events.items[i];
        uint64_t score = event->kept.samples;
        if (score && event->cost_unit != COST_EVENTS)
            score |= UINT64_C(1) << 63;
        best = score > best_score ? i : best;
        best_score = MAX(best_score, score);
    }
    return best;
}

static bool is_notable(const struct named_subject *subject, const struct overview *overview)
{
    if (subject->key.kind == HINT_SHARING && subject->amount.samples < FEWEST_INTERLEAVINGS)
        return false;
    uint64_t whole = overview->events.items[subject->key.event_index].kept.cost;
    return subject->key.kind == HINT_FUNCTION ||
           (double)subject->amount.cost >= NOTABLE_SHARE * (double)whole;
}

struct hint hints_best(const struct hints *hints, const struct overview *overview)
{
    uint32_t event_index = main_event(overview);
    const struct named_subject *best = NULL;
    TABLE_FOR(struct named_subject, subject, &hints->named) {
        if (subject->key.event_index != event_index || !is_notable(subject, overview))
            continue;
        if (!best || subject->key.kind < best->key.kind ||
            (subject->key.kind == best->key.kind &&
             amount_compare(&subject->amount, &best->amount) < 0))
            best = subject;
    }
    return best ? (struct hint){best->key.kind, best->key.what, best->is_ambiguous}
                : (struct hint){0};
}
