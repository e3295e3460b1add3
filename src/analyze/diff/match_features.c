#include "analyze/diff/match_features.h"

#include <xxhash.h>

static uint64_t text_feature(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

/* Compilers number the clones of a function anew in each build. */
static uint64_t function_feature(const char *name)
{
    return name ? XXH3_64bits(name, symbol_length_without_clone(name)) : 0;
}

static uint64_t build_feature(const struct binary *binary)
{
    return binary ? XXH3_64bits(&binary->identity, sizeof binary->identity) : 0;
}

static void add_binaries(struct renames *renames, enum side side, struct resolved_sample *resolved)
{
    const struct image *program = address_space_main_image(&resolved->thread->process->space);
    const struct code_names *code = resolved_code(resolved);
    if (program)
        renames_add_sample(renames, side, ENTITY_BINARY, program->binary->name)
            ->features[BY_BEING_PROGRAM] = 1;
    if (code->binary)
        entity_vote(renames_add_sample(renames, side, ENTITY_BINARY, code->binary->name), BY_USER,
                    (uintptr_t)code->symbol);
}

static void add_variable(struct entity *variable, struct resolved_sample *resolved)
{
    if (!entity_is_new(variable))
        return;
    const struct data_names *data = resolved_data(resolved);
    const char *function = resolved_data_function(resolved);
    variable->features[BY_TEXT] = text_feature(data->variable);
    variable->features[BY_FUNCTION] = function_feature(function ? function : "");
    variable->features[BY_TYPE] = text_feature(resolved_type_names(resolved).type);
    if (data->symbol) {
        variable->features[BY_BUILD] = build_feature(data->binary);
        variable->features[BY_POSITION] = data->symbol->start + 1;
    }
}

static void vote_on_blocks(struct entity *entity, struct resolved_sample *resolved)
{
    entity_vote(entity, BY_HOLDER, (uintptr_t)resolved_holder(resolved));
    entity_vote(entity, BY_TYPE, (uintptr_t)resolved_type_names(resolved).type);
    entity_vote(entity, BY_SIZE, resolved->sample->block.size);
    entity_vote(entity, BY_USER, function_feature(resolved_code(resolved)->symbol));
}

static void add_site(struct entity *site, struct resolved_sample *resolved)
{
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    if (entity_is_new(site)) {
        site->features[BY_TEXT] = text_feature(allocation->site_name);
        site->features[BY_FUNCTION] = function_feature(allocation->function_name);
        site->features[BY_BUILD] = build_feature(allocation->site->code->binary);
        site->features[BY_POSITION] = allocation->site_position;
    }
    vote_on_blocks(site, resolved);
}

static void add_caller(struct entity *caller, struct resolved_sample *resolved)
{
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    const struct allocation_frame *frame = allocation->caller;
    if (entity_is_new(caller)) {
        caller->features[BY_TEXT] = text_feature(allocation->caller_name);
        caller->features[BY_FUNCTION] =
            function_feature(frame->function ? frame->function->name : frame->code->symbol);
        caller->features[BY_BUILD] = build_feature(frame->code->binary);
        caller->features[BY_POSITION] = allocation->caller_position;
    }
    vote_on_blocks(caller, resolved);
}

void match_features_add(struct renames *renames, enum side side, struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    add_binaries(renames, side, resolved);
    if (data->variable)
        add_variable(renames_add_sample(renames, side, ENTITY_VARIABLE, data->data), resolved);
    else if (data_has_name(data))
        add_site(renames_add_sample(renames, side, ENTITY_SITE, data->data), resolved);
    const char *caller = resolved_alloc_caller(resolved);
    if (caller)
        add_caller(renames_add_sample(renames, side, ENTITY_CALLER, caller), resolved);
}

static void add_line(struct renames *renames, enum side side, struct user_frame frame)
{
    struct entity *entity =
        frame.srcline ? renames_add_sample(renames, side, ENTITY_SOURCE_LINE, frame.srcline) : NULL;
    if (!entity || !entity_is_new(entity))
        return;
    const struct code_names *code = frame.code;
    entity->features[BY_BUILD] = build_feature(code->binary);
    entity->features[BY_FUNCTION] = function_feature(code->symbol);
    unsigned first_line = 0;
    const char *own_path = binary_source_line(code->binary, code->function_start, &first_line);
    const char *path =
        frame.path ? frame.path : binary_source_line(code->binary, code->address, &frame.line);
    /* The high bit keeps the function's first line from being "not known". */
    if (path && own_path && strcmp(path, own_path) == 0)
        entity->features[BY_LINE_IN_FUNCTION] = UINT64_C(1) << 32 | (frame.line - first_line);
}

void match_features_add_source_line(struct renames *renames, enum side side,
                                    struct resolved_sample *resolved)
{
    struct code_names *code = resolved_code(resolved);
    add_line(renames, side, (struct user_frame){code, .srcline = code_srcline(code)});
}

void match_features_add_user_line(struct renames *renames, enum side side,
                                  struct resolved_sample *resolved)
{
    add_line(renames, side, resolved_user_frame(resolved));
}
