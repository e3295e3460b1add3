#include "analyze/needed_files.h"

#include <inttypes.h>

#define MAX_LISTED 10

struct sampled_binary {
    struct binary *key;
};

struct needed_files needed_files_make(void)
{
    return (struct needed_files){.sampled = TABLE_OF(struct sampled_binary)};
}

void needed_files_clear(struct needed_files *needed)
{
    table_clear(&needed->sampled);
}

/* Only samples show whether the kernel's symbols and a JIT map are needed. */
static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    struct needed_files *needed = context;
    const struct code_names *code = resolved_code(resolved);
    bool has_no_file = code->dso && !code->symbol && resolved->sample->mode == MODE_USER &&
                       (!code->is_binary_missing || strcmp(code->dso, VDSO_NAME) == 0);
    if (code->binary)
        table_insert(&needed->sampled, &code->binary, NULL);
    else if (has_no_file && !needed->nameless++)
        needed->first_nameless = code->dso;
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
    const struct needed_files *needed = context;
    warn_of_missing_dwarf(needed);
    if (needed->nameless)
        notice("found no binary or line of a JIT map for the code of %" PRIu64
               " sample%s, first in %s",
               needed->nameless, needed->nameless == 1 ? "" : "s", needed->first_nameless);
}

struct sample_sink needed_files_sink(struct needed_files *needed)
{
    return (struct sample_sink){add_sample, needed, .end_recording = end_recording};
}
