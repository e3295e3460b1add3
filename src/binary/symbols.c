#include "binary/symbols.h"

#include "base/table.h"
#include "base/text.h"
#include "binary/fortran_names.h"

#include <ctype.h>
#include <elf.h>
#include <string.h>
#include <xxhash.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Fedora and RHEL have it */
#endif

/* Of two names for one thing, the one that a programmer would have typed comes first. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
    int order = COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
    if (!order)
        order = COMPARE(strspn(a->raw_name, "_"), strspn(b->raw_name, "_"));
    if (!order)
        order = COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK);
    if (!order)
        order = COMPARE(strcspn(a->raw_name, "@"), strcspn(b->raw_name, "@"));
    return order ? order : strcmp(a->raw_name, b->raw_name);
}

void symbol_drop_version(char *name)
{
    char *version = *name ? strchr(name + 1, '@') : NULL;
    if (version)
        *version = 0;
}

static int by_start_then_outermost(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->size != b->size ? COMPARE(b->size, a->size) : compare_aliases(a, b);
}

static void mark_module_namesakes(struct symbol_list *list)
{
    struct namesakes {
        XXH128_hash_t key;
        struct fortran_name first;
        bool has_other_module;
    };
    SCOPED(table) seen = TABLE_OF(struct namesakes);
    for (int pass = 0; pass < (seen.count ? 2 : 1); pass++) {
        VEC_FOR(symbol, &list->all) {
            struct fortran_name own;
            if (symbol->is_data || !fortran_name_parse(symbol->raw_name, &own) || !own.module)
                continue;
            XXH128_hash_t hash = XXH3_128bits(own.name, strcspn(own.name, ".@"));
            struct namesakes *all = table_insert(&seen, &hash, NULL);
            all->first = all->first.module ? all->first : own;
            all->has_other_module |= all->first.module_length != own.module_length ||
                                     memcmp(all->first.module, own.module, own.module_length) != 0;
            symbol->needs_module = all->has_other_module;
        }
    }
}

void symbol_list_finish(struct symbol_list *list)
{
    vec_sort(&list->all, by_start_then_outermost);
    list->starts.count = 0;
    size_t kept = 0;
    uint64_t furthest_end = 0;
    VEC_FOR(symbol, &list->all) {
        const struct symbol *last = kept ? &list->all.items[kept - 1] : NULL;
        if (last && last->start == symbol->start && (last->size == symbol->size || !symbol->size)) {
            if (symbol->size)
                vec_push(&list->aliases, *symbol);
            continue;
        }
        furthest_end = MAX(furthest_end, symbol->start + symbol->size);
        symbol->furthest_end = furthest_end;
        list->all.items[kept++] = *symbol;
        vec_push(&list->starts, symbol->start);
    }
    list->all.count = kept;
    mark_module_namesakes(list);
}

void symbol_list_clear(struct symbol_list *list)
{
    vec_clear(&list->all);
    vec_clear(&list->starts);
    vec_clear(&list->aliases);
}

struct symbol *symbol_list_find(const struct symbol_list *list, uint64_t address)
{
    for (size_t i = vec_count_up_to(&list->starts, address); i > 0; i--) {
        struct symbol *symbol = &list->all.items[i - 1];
        if (symbol->furthest_end <= address)
            break;
        if (address - symbol->start < symbol->size)
            return symbol;
    }
    return NULL;
}

char *demangle(const char *name)
{
    struct fortran_name fortran;
    if (fortran_name_parse(name, &fortran))
        return string_copy(fortran.name);
    /* Rust first: its older names are valid C++ names too. */
    char *plain = rust_demangle(name, DMGL_NO_OPTS);
    return plain ? plain : cplus_demangle_v3(name, DMGL_NO_OPTS);
}

/* Compilers make a static's name unique: "count.0", "table.lto_priv.1", "pool.llvm.8812". */
static void drop_uniqueness_suffix(char *name)
{
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        bool is_number =
            isdigit((unsigned char)dot[1]) && strspn(dot, ".0123456789") == strlen(dot);
        if (dot > name &&
            (is_number || text_starts_with(dot, ".lto_priv.") || text_starts_with(dot, ".llvm."))) {
            *dot = 0;
            return;
        }
    }
}

/* Go has dots in its names, as in "main.coldStart" and "main.part.String". */
static bool is_clone_mark(const char *dot)
{
    static const char *const marks[] = {".isra.", ".constprop.", ".part.",       ".lto_priv.",
                                        ".llvm.", ".cold.",      ".specialized."};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (text_starts_with(dot, marks[i]))
            return isdigit((unsigned char)dot[strlen(marks[i])]);
    }
    return strcmp(dot, ".cold") == 0;
}

size_t symbol_length_without_clone(const char *name)
{
    const char *dot = strchr(name, '.');
    while (dot && !is_clone_mark(dot))
        dot = strchr(dot + 1, '.');
    return dot ? (size_t)(dot - name) : strlen(name);
}

size_t symbol_length_without_part(const char *name)
{
    static const char *const marks[] = {".cold", ".warm", ".__part", ".eh"};
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; dot > name && i < COUNT_OF(marks); i++) {
            const char *rest = text_starts_with(dot, marks[i]) ? dot + strlen(marks[i]) : NULL;
            if (rest && (!*rest || *rest == '.'))
                return (size_t)(dot - name);
        }
    }
    return strlen(name);
}

/* With -fbasic-block-sections each block has a symbol. A cold part keeps its name, as in perf. */
static void drop_block_suffix(char *name)
{
    char *suffix = name + symbol_length_without_part(name);
    if (text_starts_with(suffix, ".__part.") || strcmp(suffix, ".eh") == 0)
        *suffix = 0;
}

const char *symbol_name(struct symbol *symbol, struct names *names)
{
    if (symbol->name)
        return symbol->name;
    OWNED_MEMORY char *raw = string_copy(symbol->raw_name);
    bool is_stub = text_ends_with(raw, "@plt");
    symbol_drop_version(raw);
    if (symbol->is_data)
        drop_uniqueness_suffix(raw);
    else
        drop_block_suffix(raw);
    struct fortran_name fortran;
    OWNED_MEMORY char *plain =
        symbol->needs_module && fortran_name_parse(raw, &fortran)
            ? string_format("%.*s::%s", (int)fortran.module_length, fortran.module, fortran.name)
            : demangle(raw);
    const char *name = plain ? plain : raw;
    /* clang calls a function's static "function.name". */
    bool may_be_static = symbol->is_data && symbol->binding == STB_LOCAL && !plain;
    const char *dot = may_be_static ? strchr(raw, '.') : NULL;
    if (dot && dot > raw && dot[1] && !strchr(dot + 1, '.') && raw[0] != '_') {
        symbol->function = names_intern_length(names, raw, (size_t)(dot - raw));
        name = dot + 1;
    }
    symbol->name = names_format(names, "%s%s", name, is_stub ? "@plt" : "");
    return symbol->name;
}

const char *symbol_unqualified_name(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

/* Order tells namesakes apart, because unlike an address it survives a rebuild. */
static void count_namesakes(struct symbol_list *list)
{
    struct namesakes {
        XXH128_hash_t key;
        uint32_t count;
    };
    SCOPED(table) seen = TABLE_OF(struct namesakes);
    VEC_FOR(symbol, &list->all) {
        XXH128_hash_t hash = XXH3_128bits(symbol->raw_name, strlen(symbol->raw_name));
        struct namesakes *namesakes = table_insert(&seen, &hash, NULL);
        symbol->namesakes_before = namesakes->count++;
    }
    list->has_counted_namesakes = true;
}

const char *symbol_distinct_name(struct symbol_list *list, struct symbol *symbol, const char *owner,
                                 struct names *names)
{
    if (symbol->distinct_name)
        return symbol->distinct_name;
    if (!list->has_counted_namesakes)
        count_namesakes(list);
    OWNED_MEMORY char *identity =
        string_format("%s:%s#%u", owner, symbol->raw_name, symbol->namesakes_before);
    symbol->distinct_name = names_distinct(names, symbol_name(symbol, names), identity);
    return symbol->distinct_name;
}
