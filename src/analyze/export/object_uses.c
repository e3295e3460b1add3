#include "analyze/export/object_uses.h"

struct object_uses object_uses_make(void)
{
    return (struct object_uses){TABLE_OF(struct object_use), TABLE_OF(struct object_type),
                                grouping_new(&(struct grouping_options){.has_details = true})};
}

void object_uses_clear(struct object_uses *uses)
{
    table_clear(&uses->all);
    table_clear(&uses->types);
    grouping_free(uses->rows);
}

void object_uses_add(struct object_uses *uses, uint32_t object, struct resolved_sample *resolved)
{
    struct type_names names = resolved_type_names(resolved);
    struct user_frame own = resolved_user_frame(resolved);
    struct object_use_key key = {object, resolved_symbol_label(resolved),
                                 own.srcline ? own.srcline : code_srcline(resolved_code(resolved)),
                                 names.type, names.member};
    bool is_new = false;
    struct object_use *use = table_insert(&uses->all, &key, &is_new);
    if (own.path != use->seen_path && resolved_data(resolved)->kind != KIND_PROFILER) {
        /* Files in two folders may share their name, and then neither speaks for the row. */
        const char *path = names_intern(resolved->names, own.path);
        use->path = is_new || path == use->path ? path : NULL;
        use->line = own.line;
        use->seen_path = own.path;
    }
    grouping_add_with_key(uses->rows, resolved, table_index(&uses->all, use));
}

static int compare_uses(const void *left, const void *right)
{
    const struct object_use *a = left, *b = right;
    return a->key.object != b->key.object
               ? COMPARE(a->key.object, b->key.object)
               : amount_compare(&a->row.totals->amount, &b->row.totals->amount);
}

static int compare_types(const void *left, const void *right)
{
    const struct object_type *a = left, *b = right;
    if (a->key.object != b->key.object)
        return COMPARE(a->key.object, b->key.object);
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : strcmp(a->key.name, b->key.name);
}

void object_uses_finish(struct object_uses *uses)
{
    TABLE_FOR(struct object_use, use, &uses->all) {
        /* An object is of one event, so each use has added one row. */
        use->row = grouping_row_with_id(uses->rows, table_index(&uses->all, use));
        if (!use->key.type)
            continue;
        struct object_type *type = table_insert(
            &uses->types, &(struct object_type_key){use->key.object, use->key.type}, NULL);
        type->cost += use->row.totals->amount.cost;
    }
    table_freeze(&uses->all);
    table_freeze(&uses->types);
    array_sort(uses->all.entries, uses->all.count, sizeof(struct object_use), compare_uses);
    array_sort(uses->types.entries, uses->types.count, sizeof(struct object_type), compare_types);
}
