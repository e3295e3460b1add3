#include "resolve/merged_constants.h"

#include "base/table.h"
#include "base/text.h"

struct known_constant {
    const struct symbol *key;
    struct alternatives alternatives;
};

struct merged_constants {
    struct names *names;
    struct table known;
};

/** The names of one symbol's bytes. */
struct search {
    struct names *names;
    struct binary *binary;
    struct dwarfvars *vars; /* may be NULL */
    VEC(struct symbol) symbols;
    VEC(struct local) found;
};

struct merged_constants *merged_constants_new(struct names *names)
{
    struct merged_constants *constants = NEW(struct merged_constants);
    *constants = (struct merged_constants){names, TABLE_OF(struct known_constant)};
    return constants;
}

void merged_constants_free(struct merged_constants *constants)
{
    if (constants)
        table_clear(&constants->known);
    free(constants);
}

static void add(struct search *search, struct local one, const char *identity)
{
    one.distinct_name = names_distinct(search->names, one.name, identity);
    vec_push(&search->found, one);
}

/* Each unit that includes a header has its own copy of a static there, and they are one to the
 * programmer. */
static void add_variable(struct search *search, const struct dwarfvars_variable *variable,
                         uint64_t offset)
{
    const char *file = dwarfvars_variable_file(search->vars, variable);
    struct local one = {.name = names_intern(search->names, variable->name),
                        .declaration = {search->vars, variable},
                        .offset = offset};
    if (variable->function)
        one.function = names_intern(search->names, variable->function->name);
    OWNED_MEMORY char *identity =
        string_format("%s:%u", file ? path_base_name(file) : "", variable->line);
    if (one.name)
        add(search, one, identity);
}

static bool is_found(const struct search *search, const char *name)
{
    VEC_FOR(one, &search->found) {
        if (strcmp(symbol_unqualified_name(one->name), symbol_unqualified_name(name)) == 0)
            return true;
    }
    return false;
}

/* Libraries make inner names such as __GI_name for what they export. */
static bool is_alias(const struct search *search, const struct symbol *symbol)
{
    VEC_FOR(other, &search->symbols) {
        if (symbol->name[0] == '_' && other->name != symbol->name &&
            text_ends_with(symbol->name, other->name))
            return true;
    }
    return symbol != search->symbols.items && symbol->binding == STB_WEAK;
}

/* The addresses of two external objects must differ, unless LTO has made both local or an option
 * waives that. One local symbol alone may be a hidden alias. `variable` may be NULL. */
static bool may_be_merged(const struct search *search, const struct dwarfvars_variable *variable)
{
    unsigned locals = 0;
    VEC_FOR(symbol, &search->symbols)
        locals += symbol->binding == STB_LOCAL && !is_alias(search, symbol);
    bool has_static = variable && !variable->is_external;
    VEC_FOR(one, &search->found)
        has_static |=
            variable && one->declaration.variable && !one->declaration.variable->is_external;
    if (locals > 1 || (locals && has_static))
        return true;
    const char *producer = variable ? dwarfvars_variable_producer(search->vars, variable) : NULL;
    return !locals && producer && strstr(producer, "-fmerge-all-constants");
}

/* Among the bytes that have several symbols, whose names may be mangled or have a suffix. */
static bool has_symbol(struct binary *binary, const struct dwarfvars_variable *variable)
{
    const struct symbol_list *list = &binary_symbols(binary)->objects;
    VEC_FOR(alias, &list->aliases) {
        const struct symbol *first = symbol_list_find(list, alias->start);
        if (alias->size == variable->type->size &&
            (strstr(alias->raw_name, symbol_unqualified_name(variable->name)) ||
             (first && strstr(first->raw_name, symbol_unqualified_name(variable->name)))))
            return true;
    }
    return false;
}

/* Where gcc also folds the functions that read two constants, the second loses its symbol. */
static void add_removed(struct search *search, const struct dwarfvars_variable *kept)
{
    const char *producer = dwarfvars_variable_producer(search->vars, kept);
    if (!producer || !text_starts_with(producer, "GNU "))
        return;
    const struct dwarfvars_variable *variable = NULL;
    for (size_t i = 0; (variable = dwarfvars_removed_like(search->vars, kept, i)); i++) {
        if (!has_symbol(search->binary, variable))
            add_variable(search, variable, 0);
    }
}

/* clang keeps one symbol, and gives every variable the address. gcc keeps every symbol, and gives
 * only one variable the address. Linkers keep both. */
static void add_described(struct search *search, const struct symbol *first)
{
    const struct dwarfvars_variable *variable = NULL;
    uint64_t offset = 0;
    for (size_t i = 0;
         (variable = dwarfvars_global_holding(search->vars, first->start, i, &offset)); i++)
        add_variable(search, variable, offset);
    if (search->found.count && !search->found.items->offset)
        add_removed(search, search->found.items->declaration.variable);
    for (size_t s = 0; search->symbols.count > 1 && s < search->symbols.count; s++) {
        const struct symbol *symbol = &search->symbols.items[s];
        size_t namesakes = 0;
        VEC_FOR(other, &search->symbols)
            namesakes +=
                other->name == symbol->name && strcmp(other->raw_name, symbol->raw_name) != 0;
        if (is_alias(search, symbol) || (!namesakes && is_found(search, symbol->name)))
            continue;
        const char *name = symbol_unqualified_name(symbol->name);
        for (size_t i = 0; (variable = dwarfvars_variable_without_location(search->vars, name, i));
             i++) {
            if (variable->type->size == symbol->size && may_be_merged(search, variable))
                add_variable(search, variable, 0);
        }
    }
}

static struct alternatives find(struct names *names, struct binary *binary,
                                const struct symbol *first)
{
    const struct symbol_list *list = &binary_symbols(binary)->objects;
    struct search search = {names, binary, .vars = binary_variables(binary)};
    vec_push(&search.symbols, *first);
    for (size_t i = vec_count_below(&list->aliases, first->start);
         i < list->aliases.count && list->aliases.items[i].start == first->start; i++) {
        if (list->aliases.items[i].size == first->size)
            vec_push(&search.symbols, list->aliases.items[i]);
    }
    VEC_FOR(symbol, &search.symbols)
        symbol_name(symbol, names);
    if (search.vars)
        add_described(&search, first);
    if (search.symbols.count > 1 && may_be_merged(&search, NULL)) {
        VEC_FOR(symbol, &search.symbols) {
            if (!is_alias(&search, symbol) && !is_found(&search, symbol->name))
                add(&search, (struct local){symbol->name, .function = symbol->function},
                    binary->name);
        }
    }
    struct alternatives all = alternatives_of(names, search.found.items, search.found.count);
    vec_clear(&search.symbols);
    vec_clear(&search.found);
    return all;
}

const struct alternatives *merged_constants_at(struct merged_constants *constants,
                                               struct binary *binary, const struct symbol *symbol)
{
    bool is_new = false;
    struct known_constant *known = table_insert(&constants->known, &symbol, &is_new);
    if (is_new && binary_is_read_only(binary, symbol->start) &&
        !declaration_is_never_made(symbol->raw_name))
        known->alternatives = find(constants->names, binary, symbol);
    return known->alternatives.name ? &known->alternatives : NULL;
}
