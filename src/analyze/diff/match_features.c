#include "analyze/diff/match_features.h"

#include <xxhash.h>

static uint64_t text_trait(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

/* Compilers number the clones of a function anew in each build. */
static uint64_t function_trait(const char *name)
{
    return name ? XXH3_64bits(name, symbol_length_without_clone(name)) : 0;
}

static uint64_t build_trait(const struct binary *binary)
{
    return binary ? XXH3_64bits(&binary->identity, sizeof binary->identity) : 0;
}

static void see_binaries(struct renames *renames, enum side side, struct resolved_sample *resolved)
{
    const struct image *program = address_space_main_image(&resolved->thread->process->space);
    const struct code_names *code = resolved_code(resolved);
    if (program)
        renames_see(renames, side, THING_BINARY, program->binary->name)->traits[TRAIT_IS_PROGRAM] =
            1;
    if (code->binary)
        thing_vote(renames_see(renames, side, THING_BINARY, code->binary->name), TRAIT_USER,
                   (uintptr_t)code->symbol);
}

static void see_variable(struct thing *variable, struct resolved_sample *resolved)
{
    if (!thing_is_new(variable))
        return;
    const struct data_names *data = resolved_data(resolved);
    const char *function = resolved_data_function(resolved);
    variable->traits[TRAIT_TEXT] = text_trait(data->variable);
    variable->traits[TRAIT_FUNCTION] = function_trait(function ? function : "");
    variable->traits[TRAIT_TYPE] = text_trait(resolved_type_names(resolved).type);
    if (data->symbol) {
        variable->traits[TRAIT_BUILD] = build_trait(data->binary);
        variable->traits[TRAIT_POSITION] = data->symbol->start + 1;
    }
}

static void see_site(struct thing *site, struct resolved_sample *resolved)
{
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    if (thing_is_new(site)) {
        site->traits[TRAIT_TEXT] = text_trait(allocation->site_name);
        site->traits[TRAIT_FUNCTION] = function_trait(allocation->function_name);
        site->traits[TRAIT_BUILD] = build_trait(allocation->site->code->binary);
        site->traits[TRAIT_POSITION] = allocation->site_position;
    }
    thing_vote(site, TRAIT_TYPE, (uintptr_t)resolved_type_names(resolved).type);
    thing_vote(site, TRAIT_SIZE, resolved->sample->block.size);
    thing_vote(site, TRAIT_USER, function_trait(resolved_code(resolved)->symbol));
}

void match_features_add(struct renames *renames, enum side side, struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    see_binaries(renames, side, resolved);
    if (data->variable)
        see_variable(renames_see(renames, side, THING_VARIABLE, data->data), resolved);
    else if (data_has_name(data))
        see_site(renames_see(renames, side, THING_SITE, data->data), resolved);
}

void match_features_add_source_line(struct renames *renames, enum side side,
                                    struct resolved_sample *resolved)
{
    struct code_names *code = resolved_code(resolved);
    const char *name = code_srcline(code);
    struct thing *thing = name ? renames_see(renames, side, THING_SOURCE_LINE, name) : NULL;
    if (!thing || !thing_is_new(thing))
        return;
    thing->traits[TRAIT_BUILD] = build_trait(code->binary);
    thing->traits[TRAIT_FUNCTION] = function_trait(code->symbol);
    struct debug_info *info = binary_debug_info(code->binary);
    unsigned line = 0, first_line = 0;
    const char *path = debug_info_source(info, code->address, &line);
    const char *own_path = debug_info_source(info, code->function_start, &first_line);
    /* The high bit keeps the function's first line from being "not known". */
    if (path && own_path && strcmp(path, own_path) == 0)
        thing->traits[TRAIT_LINE_IN_FUNCTION] = UINT64_C(1) << 32 | (line - first_line);
}
