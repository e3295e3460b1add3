#include "analyze/leads.h"

#include "analyze/type_shape.h"

/* Little can be moved about in a struct of two words. */
#define SMALLEST_TYPE_BYTES 17
/* The least share of an event's cost that is worth following. */
#define NOTABLE_SHARE 0.1
#define FEWEST_MEETINGS 4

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

struct leads {
    bool looks_at_types;
    struct names *names;
    struct table subjects, named;
};

struct leads *leads_new(bool looks_at_types)
{
    struct leads *leads = NEW(struct leads);
    leads->looks_at_types = looks_at_types;
    leads->subjects = TABLE_OF(struct subject);
    leads->named = TABLE_OF(struct named_subject);
    return leads;
}

void leads_free(struct leads *leads)
{
    if (!leads)
        return;
    table_clear(&leads->subjects);
    table_clear(&leads->named);
    free(leads);
}

static struct subject *charge(struct leads *leads, struct subject_key key, struct amount amount)
{
    struct subject *subject = table_insert(&leads->subjects, &key, NULL);
    amount_add(&subject->amount, amount);
    return subject;
}

static void charge_code_and_type(struct leads *leads, struct naming *naming)
{
    struct amount amount = naming->totals->amount;
    const struct code_names *code = naming_code(naming);
    if (code->binary && code->function_start)
        charge(leads, (struct subject_key){code->label, naming->event_index, LEAD_FUNCTION, 0},
               amount);
    const struct pointee *at = leads->looks_at_types ? &naming_type(naming)->at : NULL;
    if (!at || !at->type || at->type->kind != DWARFVARS_STRUCT)
        return;
    uint16_t offset = (uint16_t)MIN(at->offset, UINT16_MAX);
    charge(leads, (struct subject_key){at->type, naming->event_index, LEAD_TYPE, offset}, amount)
        ->vars = at->vars;
}

void leads_add(struct leads *leads, struct naming *naming)
{
    leads->names = naming->names;
    if (naming->is_contended) {
        struct named_subject *sharing = table_insert(
            &leads->named, &(struct subject_key){NULL, naming->event_index, LEAD_SHARING, 0}, NULL);
        amount_add(&sharing->amount, naming->totals->amount);
    }
    charge_code_and_type(leads, naming);
}

static void add_by_name(struct leads *leads, const struct subject *subject, const char *name,
                        const char *identity)
{
    struct subject_key key = subject->key;
    key.what = name;
    key.offset = 0;
    struct named_subject *named = table_insert(&leads->named, &key, NULL);
    named->is_ambiguous |= named->identity && named->identity != identity;
    named->identity = identity;
    amount_add(&named->amount, subject->amount);
}

void leads_end_recording(struct leads *leads)
{
    SCOPED(table) identities = TABLE_OF(struct identified_type);
    TABLE_FOR(struct subject, subject, &leads->subjects) {
        if (subject->key.kind == LEAD_FUNCTION) {
            add_by_name(leads, subject, subject->key.what, NULL);
            continue;
        }
        struct pointee at = {subject->vars, subject->key.what, .offset = subject->key.offset};
        const struct dwarfvars_type *type = pointee_in_own_type(at).type;
        if (type->size < SMALLEST_TYPE_BYTES || type_is_from_library(type_display_name(type)))
            continue;
        struct identified_type *known = table_insert(&identities, &type, NULL);
        if (!known->identity)
            known->identity = type_shape_identity(subject->vars, type, leads->names);
        add_by_name(leads, subject, names_intern(leads->names, type_display_name(type)),
                    known->identity);
    }
    table_clear(&leads->subjects);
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
    if (subject->key.kind == LEAD_SHARING && subject->amount.samples < FEWEST_MEETINGS)
        return false;
    uint64_t whole = overview->events.items[subject->key.event_index].kept.cost;
    return subject->key.kind == LEAD_FUNCTION ||
           (double)subject->amount.cost >= NOTABLE_SHARE * (double)whole;
}

struct lead leads_best(const struct leads *leads, const struct overview *overview)
{
    uint32_t event_index = main_event(overview);
    const struct named_subject *best = NULL;
    TABLE_FOR(struct named_subject, subject, &leads->named) {
        if (subject->key.event_index != event_index || !is_notable(subject, overview))
            continue;
        if (!best || subject->key.kind < best->key.kind ||
            (subject->key.kind == best->key.kind &&
             amount_compare(&subject->amount, &best->amount) < 0))
            best = subject;
    }
    return best ? (struct lead){best->key.kind, best->key.what, best->is_ambiguous}
                : (struct lead){0};
}
