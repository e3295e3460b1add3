#include "analyze/needed_files.h"

#define MAX_LISTED 5

struct sampled_binary {
    struct binary *key;
};

struct needed_files needed_files_make(void)
{
    return (struct needed_files){TABLE_OF(struct sampled_binary)};
}

void needed_files_clear(struct needed_files *needed)
{
    table_clear(&needed->sampled);
}

/* Only samples show whether the kernel's symbols and a JIT map are needed. */
static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    struct needed_files *needed = context;
    struct binary *binary = resolved_code(resolved)->binary;
    if (binary)
        table_insert(&needed->sampled, &binary, NULL);
    resolved_data(resolved);
    resolved_stack(resolved);
    return NULL;
}

static void warn_of_missing_dwarf(const struct needed_files *needed)
{
    SCOPED(buffer) list = {0};
    size_t count = 0;
    TABLE_FOR(struct sampled_binary, sampled, &needed->sampled) {
        if (binary_debug_info(sampled->key) || strcmp(sampled->key->path, VDSO_NAME) == 0)
            continue;
        if (count++ < MAX_LISTED)
            buffer_printf(&list, "%s%s", list.size ? ", " : "", sampled->key->name);
    }
    if (count > MAX_LISTED)
        buffer_printf(&list, " and %zu more", count - MAX_LISTED);
    if (count)
        notice("found no debug information for %s", buffer_text(&list));
}

static void end_recording(void *context, const struct ended_recording *recording)
{
    struct catalog_entry *entry = NULL;
    for (size_t i = 0; (entry = catalog_entry_at(recording->catalog, i)); i++) {
        if (entry->binary)
            binary_debug_info(entry->binary);
        else if (entry->likeness != LIKENESS_NOT_ELF)
            catalog_entry_warn(entry);
    }
    warn_of_missing_dwarf(context);
}

struct sample_sink needed_files_sink(struct needed_files *needed)
{
    return (struct sample_sink){add_sample, needed, .end_recording = end_recording};
}
