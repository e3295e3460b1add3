#include "units.h"

#include <stdarg.h>
#include <stdio.h>

struct dwarfvars *dwarfvars_new(Dwarf *dwarf)
{
    struct dwarfvars *vars = calloc(1, sizeof *vars);
    if (!vars)
        abort();
    vars->dwarf = dwarf;
    dv_arena_init(&vars->arena);
    dv_list_units(vars);
    return vars;
}

void dwarfvars_free(struct dwarfvars *vars)
{
    if (vars)
        dv_arena_clear(&vars->arena);
    free(vars);
}

void dwarfvars_on_missing_file(struct dwarfvars *vars, dwarfvars_missing_handler *handler,
                               void *context)
{
    vars->on_missing = handler;
    vars->missing_context = context;
}

void dwarfvars_look_in_others(struct dwarfvars *vars, dwarfvars_others_getter *getter,
                              void *context)
{
    vars->get_other = getter;
    vars->others_context = context;
}

struct dwarfvars *dv_other(struct dwarfvars *vars, size_t index)
{
    return vars->get_other ? vars->get_other(vars->others_context, index) : NULL;
}

const char *dv_intern(struct dwarfvars *vars, const char *text)
{
    uint64_t key = hash_text(HASH_START, text);
    for (const char *known; (known = dv_map_get(&vars->strings, key)); key++) {
        if (strcmp(known, text) == 0)
            return known;
    }
    size_t size = strlen(text) + 1;
    char *copy = memcpy(dv_allocate(&vars->arena, size), text, size);
    dv_map_put(&vars->arena, &vars->strings, key, copy);
    return copy;
}

const char *dv_format(struct dwarfvars *vars, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    const char *interned = dv_intern(vars, text);
    free(text);
    return interned;
}
