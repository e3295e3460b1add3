#include "analyze/export/stack_profile.h"

#include "analyze/object_label.h"

struct stack_profile *stack_profile_new(void)
{
    static const char *const keys[PROFILE_KEY_COUNT] = {
        [PROFILE_COMM] = "comm",     [PROFILE_KIND] = "kind",
        [PROFILE_DATA] = "data",     [PROFILE_DATA_OBJECT] = "data_object",
        [PROFILE_TYPE] = "type",     [PROFILE_MEMBER] = "member",
        [PROFILE_HOLDER] = "holder", [PROFILE_ALLOC_CALLER] = "alloc_caller"};
    struct stack_profile *profile = NEW(struct stack_profile);
    for (size_t i = 0; i < PROFILE_KEY_COUNT; i++)
        field_list_add(&profile->keys, field_find(keys[i]));
    profile->rows =
        grouping_new(&(struct grouping_options){.keys = &profile->keys, .uses_shown_values = true});
    profile->stacks = row_stacks_new();
    return profile;
}

void stack_profile_free(struct stack_profile *profile)
{
    if (!profile)
        return;
    row_stacks_free(profile->stacks);
    grouping_free(profile->rows);
    field_list_clear(&profile->keys);
    free(profile);
}

static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    struct stack_profile *profile = context;
    grouping_add(profile->rows, resolved);
    row_stacks_add_any(profile->stacks, grouping_last_row(profile->rows), resolved);
    return NULL;
}

struct sample_sink stack_profile_sink(struct stack_profile *profile)
{
    return (struct sample_sink){add_sample, profile, .end_recording = NULL};
}

void stack_profile_finish(struct stack_profile *profile)
{
    grouping_sort(profile->rows);
    row_stacks_finish(profile->stacks);
}

/* The mark comes last: a narrow frame still shows the name, and flamegraph.pl cannot take the end
 * of a name for a count. */
const char *stack_profile_leaf(struct row row, struct buffer *name)
{
    const char *data = row.keys[PROFILE_DATA].text, *type = row.keys[PROFILE_TYPE].text,
               *member = row.keys[PROFILE_MEMBER].text;
    if (!data)
        return NULL;
    name->size = 0;
    object_label_append(name, data, row.keys[PROFILE_HOLDER].text,
                        row.keys[PROFILE_ALLOC_CALLER].text);
    if (type)
        buffer_printf(name, " (%s%s%s)", type, member ? "." : "", member ? member : "");
    buffer_puts(name, " [data]");
    return buffer_text(name);
}
