#include "auxtrace/pt/gaps.h"

#include "base/radix_sort.h"

#include <inttypes.h>

struct gap_count {
    struct gap_cause key;
    uint64_t count;
};

struct gaps gaps_make(void)
{
    return (struct gaps){TABLE_OF(struct gap_count)};
}

void gaps_clear(struct gaps *gaps)
{
    table_clear(&gaps->counts);
}

struct gap_cause gap_cause_of(const struct path_step *step, struct traced_code *code,
                              const struct address_space *space)
{
    if (step->gap != GAP_CODE)
        return (struct gap_cause){.gap = step->gap};
    struct absent_code absent = traced_code_absence(code, space, step->from);
    if (absent.entry)
        catalog_entry_warn(absent.entry);
    return (struct gap_cause){GAP_CODE, absent.cause, absent.name};
}

void gap_cause_describe(struct gap_cause cause, struct buffer *out)
{
    static const char *const gaps[] = {
        [GAP_GUEST] = "the code of a virtual machine is missing",
        [GAP_MISMATCH] = "it does not match the code, which may have been patched or replaced",
        [GAP_RETURN] = "a function returns whose call was in an earlier gap",
        [GAP_OVERFLOW] = "the CPU made packets faster than it could write them",
        [GAP_DAMAGE] = "its packets are corrupt",
        [GAP_CUT] = "bytes of it were lost, or not kept by a snapshot"};
    static const char *const absences[] = {
        [ABSENT_MAPPING] = "the code is missing, as no known mapping holds it",
        [ABSENT_ANONYMOUS] = "the code is missing, as it was made at run time",
        [ABSENT_KERNEL] = "the kernel's code is missing, which `perf record --kcore` keeps"};
    if (cause.gap != GAP_CODE)
        buffer_puts(out, gaps[cause.gap]);
    else if (cause.absence == ABSENT_FILE)
        buffer_printf(out, "the code of %s is missing", cause.name);
    else if (cause.absence == ABSENT_INSTRUCTION)
        buffer_printf(out, "%s has an instruction that memprof cannot decode", cause.name);
    else
        buffer_puts(out, absences[cause.absence]);
}

void gaps_add(struct gaps *gaps, struct gap_cause cause)
{
    ((struct gap_count *)table_insert(&gaps->counts, &cause, NULL))->count++;
}

void gaps_report(const struct gaps *gaps, struct aux_session *session)
{
    OWNED_VEC VEC(struct key_value) order = {0};
    TABLE_FOR(const struct gap_count, entry, &gaps->counts)
        vec_push(&order, (struct key_value){~entry->count, table_index(&gaps->counts, entry)});
    radix_sort(order.items, order.count);
    VEC_FOR(item, &order) {
        const struct gap_count *entry = table_entry(&gaps->counts, item->value);
        SCOPED(buffer) why = {0};
        gap_cause_describe(entry->key, &why);
        aux_note(session, "the trace has %" PRIu64 " gap%s where %s", entry->count,
                 entry->count == 1 ? "" : "s", buffer_text(&why));
        *session->gaps += entry->count;
    }
}
