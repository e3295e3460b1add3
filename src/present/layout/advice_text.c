#include "present/layout/advice_text.h"

#include "present/readable.h"

#include <inttypes.h>
#include <string.h>

#define MAX_NAMES_LISTED 24

const char layout_caveat[] =
    "Sampling cannot prove a member cold: another input may use it. The first member touched pays "
    "for the whole cache line, so those beside it look cheap.";

void sentences_clear(struct sentences *sentences)
{
    VEC_FOR(sentence, &sentences->all)
        free(*sentence);
    vec_clear(&sentences->all);
}

static void add_sentence(struct sentences *sentences, struct buffer *text)
{
    vec_push(&sentences->all, string_copy(buffer_text(text)));
    text->size = 0;
}

/* An anonymous struct or union goes by its first member. */
static char *name_of(const struct type_shape *shape, size_t index)
{
    const struct shape_slot *slot = &shape->slots.items[index];
    if (slot->is_named || slot->kind == SLOT_BASE_CLASS || index + 1 == shape->slots.count ||
        slot[1].depth <= slot->depth)
        return string_copy(slot->path);
    return string_format("{%s, ...}", slot[1].path);
}

static void add_names(struct sentences *names, const struct layout *layout,
                      const struct member_group *group)
{
    const struct type_shape *shape = &layout->type->shape;
    for (size_t i = group->first_slot; i < group->end_slot; i++) {
        if (!slot_is_implied(&shape->slots.items[i]))
            vec_push(&names->all, name_of(shape, i));
    }
}

struct sentences advice_member_names(const struct layout *layout,
                                     const struct arrangement *arrangement, enum half half)
{
    struct sentences names = {0};
    VEC_FOR(group, &arrangement->groups) {
        if (group->half == half)
            add_names(&names, layout, group);
    }
    return names;
}

static void append_list(struct buffer *text, const struct sentences *names, size_t most)
{
    size_t count = MIN(names->all.count, most);
    for (size_t i = 0; i < count; i++)
        buffer_printf(text, "%s`%s`", i ? ", " : "", names->all.items[i]);
    if (count < names->all.count)
        buffer_printf(text, ", then the other %zu", names->all.count - count);
}

/* The two neighbours among the members that it uses with the most unused bytes between them. */
static void append_widest_gap(struct buffer *text, const struct layout *layout,
                              const struct type_user *user)
{
    const struct member_group *previous = NULL, *from = NULL, *to = NULL;
    uint64_t widest = CACHE_LINE_BYTES / 2;
    VEC_FOR(group, &layout->advice.current.groups) {
        if (!type_user_touches(user, group->offset, group->size))
            continue;
        if (previous && group->offset - previous->offset - previous->size >= widest) {
            widest = group->offset - previous->offset - previous->size;
            from = previous;
            to = group;
        }
        previous = group;
    }
    if (!from)
        return;
    OWNED_MEMORY char *first = name_of(&layout->type->shape, from->first_slot);
    OWNED_MEMORY char *second = name_of(&layout->type->shape, to->first_slot);
    buffer_printf(text, "; `%s` and `%s` are %" PRIu64 " bytes apart", first, second,
                  to->offset - from->offset);
}

static void append_evidence(struct buffer *text, const struct layout *layout,
                            const struct layout_change *change)
{
    const struct type_user *user = change->best_user;
    buffer_printf(text, "The %s %s", user->is_loop ? "loop in" : "function", user->function);
    buffer_printf(text,
                  " (%s%s%s of this type's cost) uses %" PRIu64
                  " of the %.0f bytes that it fetches for each object",
                  user->srcline ? user->srcline : "", user->srcline ? ", " : "",
                  phrase_share(user->amount.cost, layout->heat.amount.cost).text,
                  type_user_byte_count(user), change->bytes_before);
    append_widest_gap(text, layout, user);
    buffer_puts(text, ".");
    if (change->is_presumed)
        buffer_puts(text,
                    " It has no cache level; that it misses is presumed from its data's size.");
}

static void append_reorder(struct buffer *text, const struct layout *layout,
                           const struct layout_change *change)
{
    const struct arrangement *arrangement = &change->arrangement;
    SCOPED(sentences) names = advice_member_names(layout, arrangement, HALF_MAIN);
    size_t position = 0, last_used = 0;
    VEC_FOR(group, &arrangement->groups) {
        position += group->end_slot - group->first_slot;
        last_used = group->weight ? position : last_used;
    }
    buffer_puts(text, "Reorder the members");
    if (change->best_user->srcline && strstr(change->best_user->srcline, ".rs:"))
        buffer_puts(text, " under #[repr(C)]");
    buffer_puts(text, ": ");
    append_list(text, &names, MAX(last_used, MAX_NAMES_LISTED));
    buffer_puts(text, ".");
    if (arrangement->sizes[HALF_MAIN] != arrangement->old_size)
        buffer_printf(text, " The size goes from %" PRIu64 " to %" PRIu64 " bytes.",
                      arrangement->old_size, arrangement->sizes[HALF_MAIN]);
}

void advice_append_hot_members(struct buffer *text, const struct layout *layout,
                               const struct layout_change *split)
{
    SCOPED(sentences) names = advice_member_names(layout, &split->arrangement, HALF_MAIN);
    append_list(text, &names, SIZE_MAX);
}

static void append_split(struct buffer *text, const struct layout *layout,
                         const struct layout_change *change)
{
    buffer_puts(text, "Split hot from cold: keep ");
    advice_append_hot_members(text, layout, change);
    buffer_printf(text,
                  " in an array of %" PRIu64
                  "-byte elements, and the rest in a second array with the same indices.",
                  change->arrangement.sizes[HALF_MAIN]);
}

static void append_change(struct buffer *text, const struct layout *layout,
                          const struct layout_change *change)
{
    if (change->kind == CHANGE_REORDER)
        append_reorder(text, layout, change);
    else if (change->kind == CHANGE_SPLIT)
        append_split(text, layout, change);
    else
        buffer_printf(text,
                      "%s the objects to %u bytes, with alignas or aligned_alloc: they start in "
                      "the middle of cache lines.",
                      change == layout->advice.changes.items ? "Align" : "Also align",
                      CACHE_LINE_BYTES);
    /* Without a scan, one line still serves several small objects, but only while it is cached. */
    bool is_exact = change->best_user->scans || change->bytes_after >= CACHE_LINE_BYTES;
    buffer_printf(text, " Then the %s %s %.0f bytes%s for each object instead of %.0f.",
                  change->best_user->is_loop ? "loop" : "function", is_exact ? "fetches" : "needs",
                  change->bytes_after, is_exact ? "" : " of cache", change->bytes_before);
}

struct sentences advice_sentences(const struct layout *layout)
{
    struct sentences sentences = {0};
    SCOPED(buffer) text = {0};
    VEC_FOR(change, &layout->advice.changes) {
        if (change == layout->advice.changes.items || change->best_user != change[-1].best_user) {
            append_evidence(&text, layout, change);
            add_sentence(&sentences, &text);
        }
        append_change(&text, layout, change);
        add_sentence(&sentences, &text);
    }
    return sentences;
}
