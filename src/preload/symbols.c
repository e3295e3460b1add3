#include "preload/symbols.h"

#include "preload/shared/kernel.h"
#include "preload/shared/text.h"

#include <sys/mman.h>

#define VERSION_IS_HIDDEN 0x8000

/* glibc has the first, and musl the second. */
#pragma weak _r_debug
extern struct r_debug *const _dl_debug_addr __attribute__((weak, visibility("default")));

struct symbol_table {
    ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash, *sysv_hash;
    bool takes_old_versions;
};

const struct link_map *symbols_first_object(void)
{
    return &_r_debug ? _r_debug.r_map : _dl_debug_addr->r_map;
}

const struct link_map *symbols_own_object(void)
{
    const struct link_map *object = symbols_first_object();
    while (object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object;
}

uint64_t symbols_dynamic_value(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

/* glibc relocates these, and musl does not. */
void *symbols_dynamic_address(const struct link_map *object, ElfW(Sxword) tag)
{
    uint64_t value = symbols_dynamic_value(object, tag);
    return (void *)(value && value < object->l_addr ? value + object->l_addr : value);
}

static struct symbol_table table_of(const struct link_map *object)
{
    return (struct symbol_table){.symbols = symbols_dynamic_address(object, DT_SYMTAB),
                                 .names = symbols_dynamic_address(object, DT_STRTAB),
                                 .versions = symbols_dynamic_address(object, DT_VERSYM),
                                 .gnu_hash = symbols_dynamic_address(object, DT_GNU_HASH),
                                 .sysv_hash = symbols_dynamic_address(object, DT_HASH)};
}

static bool defines(const struct symbol_table *table, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &table->symbols[index];
    const char *rest = text_after(table->names + symbol->st_name, name);
    return rest && !*rest && symbol->st_shndx != SHN_UNDEF && symbol->st_value &&
           (table->takes_old_versions || !table->versions ||
            !(table->versions[index] & VERSION_IS_HIDDEN));
}

/* These three give a symbol's index, or 0. */
static uint32_t search_gnu_hash(const struct symbol_table *table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uint32_t bucket_count = table->gnu_hash[0], first = table->gnu_hash[1];
    const uint32_t *buckets = table->gnu_hash + 4 + table->gnu_hash[2] * sizeof(ElfW(Addr)) / 4;
    const uint32_t *chain = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if ((chain[index - first] | 1) == (hash | 1) && defines(table, index, name))
            return index;
        if (chain[index - first] & 1)
            break;
    }
    return 0;
}

static uint32_t search_sysv_hash(const struct symbol_table *table, const char *name)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = table->sysv_hash[0];
    const uint32_t *buckets = table->sysv_hash + 2, *chain = buckets + bucket_count;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(table, index, name))
        index = chain[index];
    return index;
}

static uint32_t search_table(const struct symbol_table *table, const char *name)
{
    if (!table->symbols || !table->names)
        return 0;
    return table->gnu_hash    ? search_gnu_hash(table, name)
           : table->sysv_hash ? search_sysv_hash(table, name)
                              : 0;
}

static void *search(const struct link_map *object, const struct link_map *end, const char *name)
{
    for (; object != end; object = object->l_next) {
        struct symbol_table table = table_of(object);
        uint32_t index = search_table(&table, name);
        /* glibc's malloc for debugging has no default version, yet programs bind to it. */
        table.takes_old_versions = true;
        index = index ? index : search_table(&table, name);
        if (!index)
            continue;
        void *address = (void *)(object->l_addr + table.symbols[index].st_value);
        bool is_indirect = ELF64_ST_TYPE(table.symbols[index].st_info) == STT_GNU_IFUNC;
        return is_indirect ? ((void *(*)(void))address)() : address;
    }
    return NULL;
}

ElfW(Sym) * symbol_of_function(const struct link_map *object, const char *name)
{
    struct symbol_table table = table_of(object);
    uint32_t index = search_table(&table, name);
    return index && ELF64_ST_TYPE(table.symbols[index].st_info) == STT_FUNC ? &table.symbols[index]
                                                                            : NULL;
}

void *symbol_anywhere(const char *name)
{
    return search(symbols_first_object(), NULL, name);
}

void *symbol_before_shim(const char *name)
{
    return search(symbols_first_object(), symbols_own_object(), name);
}

void *symbol_after_shim(const char *name)
{
    return search(symbols_own_object()->l_next, NULL, name);
}

/* The loader passes over a symbol whose value is 0. The table is in the first segment. */
void symbols_hide_unmatched(void)
{
    const struct link_map *own = symbols_own_object();
    const ElfW(Ehdr) *header = (const void *)own->l_addr;
    const ElfW(Phdr) *segment = (const void *)(own->l_addr + header->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    struct symbol_table table = table_of(own);
    if (!table.sysv_hash || !table.symbols || !table.names ||
        kernel_call(SYS_mprotect, (long)header, (long)segment->p_memsz, protection | PROT_WRITE, 0))
        return;
    for (ElfW(Sym) *symbol = table.symbols; symbol < table.symbols + table.sysv_hash[1]; symbol++) {
        const char *name = table.names + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF && !text_after(name, "memprof_") &&
            !symbol_after_shim(name))
            symbol->st_value = 0;
    }
    kernel_call(SYS_mprotect, (long)header, (long)segment->p_memsz, protection, 0);
}
