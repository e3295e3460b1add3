#include "binary/kallsyms.h"

#include "base/text.h"
#include "binary/binary.h"

#include <ctype.h>

/* Smaller values are offsets into per-CPU storage. */
#define LEAST_ADDRESS (UINT64_C(1) << 24)

void kallsyms_clear(struct kallsyms *kallsyms)
{
    buffer_clear(&kallsyms->text);
    vec_clear(&kallsyms->entries);
    kallsyms->is_cut_short = false;
}

/* "address type name", and then "\t[module]" if it is in one. */
static bool parse_line(char *line, struct kallsyms_entry *entry)
{
    entry->start = strtoull(line, &line, 16);
    char *rest = NULL;
    const char *type = strtok_r(line, " \t\r", &rest);
    entry->name = type ? strtok_r(NULL, " \t\r", &rest) : NULL;
    if (!entry->name || type[1] || !strchr("tTwWdDbBrRvV", *type))
        return false;
    entry->module = strtok_r(NULL, " \t\r", &rest);
    entry->is_data = !strchr("tTwW", *type);
    entry->is_local = islower((unsigned char)*type);
    /* "$x" and ".L1" are the assembler's. */
    return entry->start >= LEAST_ADDRESS && entry->name[0] != '$' &&
           !text_starts_with(entry->name, ".L");
}

/* Many kernels list no variables, only the linker's labels, which must not pass for them. */
static bool is_section_edge(const struct kallsyms_entry *entry)
{
    static const char *const names[] = {"_text",      "_stext", "_etext", "_sinittext",
                                        "_einittext", "_sdata", "_edata", "_end"};
    static const char *const prefixes[] = {"__start_", "__stop_", "__end_"};
    static const char *const suffixes[] = {"_start", "_begin", "_stop", "_end"};
    const char *name = entry->name;
    if (name[0] != '_')
        return false;
    bool is_edge = text_ends_with(name, "_text_start") || text_ends_with(name, "_text_end");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        is_edge |= strcmp(name, names[i]) == 0;
    for (size_t i = 0; entry->is_data && i < COUNT_OF(prefixes); i++)
        is_edge |= text_starts_with(name, prefixes[i]);
    for (size_t i = 0; entry->is_data && i < COUNT_OF(suffixes); i++)
        is_edge |= name[1] == '_' && text_ends_with(name, suffixes[i]);
    return is_edge;
}

/* Where another module or another kind of section follows, anything may lie between the two. */
static uint64_t guess_size(const struct kallsyms_entry *entry, const struct kallsyms_entry *next)
{
    uint64_t to_page_end = LEAST_PAGE_BYTES - entry->start % LEAST_PAGE_BYTES;
    if (!next)
        return to_page_end;
    bool is_same_module = entry->module && next->module ? strcmp(entry->module, next->module) == 0
                                                        : entry->module == next->module;
    uint64_t to_next = next->start - entry->start;
    return is_same_module && entry->is_data == next->is_data ? to_next : MIN(to_next, to_page_end);
}

void kallsyms_parse(struct kallsyms *kallsyms)
{
    buffer_u8(&kallsyms->text, 0);
    char *rest = (char *)kallsyms->text.bytes;
    while (strchr(rest, '\n')) {
        struct kallsyms_entry entry = {0};
        if (parse_line(strsep(&rest, "\n"), &entry))
            vec_push(&kallsyms->entries, entry);
    }
    kallsyms->is_cut_short = rest[strspn(rest, " \t\r")] || (kallsyms_address(kallsyms, "_stext") &&
                                                             !kallsyms_address(kallsyms, "_etext"));
    uint64_t last_start = kallsyms->entries.count ? vec_last(&kallsyms->entries)->start : 0;
    vec_sort_by_key(&kallsyms->entries);
    const struct kallsyms_entry *next = NULL;
    for (size_t i = kallsyms->entries.count; i-- > 0;) {
        struct kallsyms_entry *entry = &kallsyms->entries.items[i];
        if (i + 1 < kallsyms->entries.count && entry[1].start != entry->start)
            next = entry + 1;
        /* Nothing shows where the last symbol before a cut ends. */
        bool is_at_cut = kallsyms->is_cut_short && entry->start == last_start;
        entry->size = is_at_cut || is_section_edge(entry) ? 0 : guess_size(entry, next);
    }
}

uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name)
{
    VEC_FOR(entry, &kallsyms->entries) {
        if (!entry->module && strcmp(entry->name, name) == 0)
            return entry->start;
    }
    return 0;
}
