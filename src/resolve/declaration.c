#include "resolve/declaration.h"

#include "base/text.h"

/* A search that fails reads every unit, so none is made that must fail. C++ compilers describe no
 * virtual table, type information or guard variable. */
bool declaration_is_never_made(const char *symbol)
{
    static const char *const prefixes[] = {"_ZTV", "_ZTT", "_ZTC", "_ZTI", "_ZTS", "_ZGV"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(symbol, prefixes[i]))
            return true;
    }
    return false;
}

struct declaration declaration_seen_by(struct code_place user, const char *symbol)
{
    struct dwarfvars *vars =
        user.binary && !declaration_is_never_made(symbol) ? binary_variables(user.binary) : NULL;
    OWNED_MEMORY char *name = string_copy(symbol);
    symbol_drop_version(name);
    return (struct declaration){vars,
                                vars ? dwarfvars_global_named(vars, name, user.address) : NULL};
}

static struct declaration find_by_address(struct binary *owner, const struct symbol *symbol,
                                          bool is_thread_local, uint64_t near_pc)
{
    struct declaration found = {binary_variables(owner), NULL};
    uint64_t offset = 0;
    if (found.vars)
        found.variable = (is_thread_local ? dwarfvars_thread_local_at : dwarfvars_global_at)(
            found.vars, symbol->start, near_pc, &offset);
    return offset || (found.variable && found.variable->is_in_common) ? (struct declaration){0}
                                                                      : found;
}

/* A declaration may leave out an array's length, but must not describe another size. */
static bool fits(struct declaration declaration, const struct symbol *symbol)
{
    const struct dwarfvars_type *type = declaration.variable ? declaration.variable->type : NULL;
    return type && (type->size == symbol->size || (type->kind == DWARFVARS_ARRAY && !type->count));
}

/* On some architectures compilers give thread-locals no location, which leaves the name and the
 * size to go by. Variables that were optimised out look the same, so all must have one type. */
static struct declaration find_by_name(struct binary *owner, struct symbol symbol)
{
    struct declaration found = {binary_variables(owner), NULL};
    const char *name = symbol_unqualified_name(symbol_name(&symbol, owner->names));
    bool is_plain = strcmp(name, symbol.raw_name) == 0;
    const struct dwarfvars_variable *one = NULL;
    for (size_t i = 0;
         found.vars && (one = dwarfvars_variable_without_location(found.vars, name, i)); i++) {
        if (one->is_parameter || (is_plain && one->function) || one->type->size != symbol.size)
            continue;
        if (found.variable && found.variable->type->name != one->type->name)
            return (struct declaration){0};
        found.variable = found.variable ? found.variable : one;
    }
    return found;
}

struct declaration declaration_find(struct binary *owner, const struct symbol *symbol,
                                    bool is_thread_local, struct code_place user)
{
    if (declaration_is_never_made(symbol->raw_name))
        return (struct declaration){0};
    bool is_shared = symbol->binding != STB_LOCAL;
    struct declaration seen =
        is_shared ? declaration_seen_by(user, symbol->raw_name) : (struct declaration){0};
    if (fits(seen, symbol) && seen.variable->type->size)
        return seen;
    bool is_in_owner = user.binary && user.binary == owner;
    struct declaration defined =
        find_by_address(owner, symbol, is_thread_local, is_in_owner ? user.address : 0);
    if (defined.variable)
        return defined;
    /* With split DWARF, gcc gives a thread-local an address in place of its offset. */
    if (is_thread_local && is_in_owner)
        seen = declaration_seen_by(user, symbol->raw_name);
    /* A copy relocation moves a library's variable into the program, which only declares it. */
    if (is_shared && !fits(seen, symbol))
        seen = declaration_seen_by((struct code_place){owner, 0}, symbol->raw_name);
    if (is_thread_local && !fits(seen, symbol))
        seen = find_by_name(owner, *symbol);
    return fits(seen, symbol) ? seen : (struct declaration){0};
}
