#include "sample/recorded_symbols.h"

#include <xxhash.h>

struct recorded_symbols recorded_symbols_make(void)
{
    return (struct recorded_symbols){.files = TABLE_OF(struct recorded_file)};
}

void recorded_symbols_clear(struct recorded_symbols *all)
{
    TABLE_FOR(struct recorded_file, file, &all->files)
        vec_clear(&file->symbols);
    table_clear(&all->files);
    arena_clear(&all->strings);
    buffer_clear(&all->kallsyms);
}

const char *recorded_symbols_keep(struct recorded_symbols *all, const void *text, size_t length)
{
    return length ? memcpy(arena_allocate(&all->strings, length + 1, 1), text, length) : "";
}

static uint64_t hash_of(const char *path)
{
    return XXH3_64bits(path, strlen(path));
}

void recorded_symbols_add(struct recorded_symbols *all, struct recorded_file file)
{
    file.key = hash_of(file.path);
    vec_sort_by_key(&file.symbols);
    struct recorded_file *kept = table_insert(&all->files, &file.key, NULL);
    vec_clear(&kept->symbols);
    *kept = file;
}

const struct recorded_file *recorded_symbols_file(const struct recorded_symbols *all,
                                                  const char *path)
{
    return all && all->files.count ? table_find(&all->files, &(uint64_t){hash_of(path)}) : NULL;
}

uint64_t recorded_file_bias(const struct recorded_file *file, uint64_t start, uint64_t file_offset,
                            uint32_t protection)
{
    bool has_offset = file->code_offset != UNKNOWN_CODE_OFFSET;
    if (protection & PROT_JIT_SYMFILE)
        return 0;
    switch (file->kind) {
    case RECORDED_MODULE:
        return start + (has_offset ? file->code_offset : 0) - file->code_address;
    case RECORDED_ELF:
        /* Early versions take each mapping to start with the code. */
        return start + (has_offset ? file->code_offset - file_offset : 0) - file->code_address;
    case RECORDED_DEX:
        return start - file_offset;
    default:
        return 0;
    }
}

const struct recorded_symbol *recorded_file_symbol(const struct recorded_file *file,
                                                   uint64_t address)
{
    return vec_range_at(&file->symbols, address);
}
