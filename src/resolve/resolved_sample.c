#include "resolve/resolved_sample.h"

#include "base/table.h"
#include "flow/write_back.h"
#include "resolve/types/type_seeds.h"

struct described_source {
    uint64_t key;
    const char *parts[PART_COUNT];
};

struct kernel_label {
    const char *key;
    const char *label;
};

struct known_load {
    const struct code_names *key;
    bool is_written_back;
};

struct resolver {
    struct names *names;
    struct code_resolver *code;
    struct data_resolver data;
    struct table sources, kernel_labels;
    struct stack_resolver *stacks;
    struct typing *typing;
    struct type_namer type_namer;
    struct table loads;
    struct resolve_cache findings;
};

struct resolver *resolver_new(struct names *names, struct kernel *kernel,
                              const struct stack_options *stacks,
                              const struct wrapper_globs *wrappers)
{
    struct resolver *resolver = NEW(struct resolver);
    struct code_resolver *code = code_resolver_new(names, kernel);
    struct allocation_resolver *allocations = allocation_resolver_new(code, names, wrappers);
    *resolver = (struct resolver){names, code, data_resolver_make(names, kernel, allocations),
                                  TABLE_OF(struct described_source),
                                  .kernel_labels = TABLE_OF(struct kernel_label)};
    resolver->stacks = stack_resolver_new(resolver->code, names, stacks);
    resolver->typing = typing_new();
    resolver->type_namer = type_namer_make(names);
    resolver->loads = TABLE_OF(struct known_load);
    resolver->findings = resolve_cache_make();
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    resolve_cache_clear(&resolver->findings);
    table_clear(&resolver->loads);
    type_namer_clear(&resolver->type_namer);
    typing_free(resolver->typing);
    stack_resolver_free(resolver->stacks);
    data_resolver_clear(&resolver->data);
    allocation_resolver_free(resolver->data.allocations);
    code_resolver_free(resolver->code);
    table_clear(&resolver->sources);
    table_clear(&resolver->kernel_labels);
    free(resolver);
}

struct ended_recording resolver_end(struct resolver *resolver, struct catalog *catalog)
{
    return (struct ended_recording){catalog, typing_functions(resolver->typing),
                                    &resolver->type_namer};
}

void resolver_expect(const struct resolver *resolver, const struct code_place *places, size_t count)
{
    code_resolver_expect(resolver->code, places, count);
}

void resolver_expect_places(struct resolver *resolver, const struct sample_place *places,
                            size_t count)
{
    resolve_cache_expect(&resolver->findings, places, count);
}

void resolver_foresee(struct resolver *resolver, const uint64_t *ips, size_t count)
{
    typing_foresee(resolver->typing, ips, count);
}

void resolver_outdate(struct resolver *resolver)
{
    resolve_cache_outdate(&resolver->findings);
}

void resolve_sample(struct resolved_sample *resolved, struct resolver *resolver,
                    const struct thread *thread, const struct sample *sample)
{
    resolved->sample = sample;
    resolved->thread = thread;
    resolved->names = resolver->names;
    resolved->resolver = resolver;
    resolved->source_parts = NULL;
    resolved->found = resolve_cache_find(&resolver->findings, sample);
}

struct code_names *resolved_code(struct resolved_sample *resolved)
{
    if (!resolved->found->code)
        resolved->found->code =
            code_resolver_find(resolved->resolver->code, &resolved->thread->process->space,
                               resolved->sample->mode, resolved->sample->ip);
    return resolved->found->code;
}

/* No frame shows where a variable-length array ends, or what another thread's stack holds. */
static void find_local_by_code(struct resolved_sample *resolved)
{
    struct typing_input input = {&resolved->thread->process->space, resolved->sample,
                                 resolved_code(resolved), &resolved->found->data};
    struct pointee view = typing_view(resolved->resolver->typing, &input, TYPE_DATAFLOW);
    if (view.type && view.local && view.local->name)
        data_name_local_array(&resolved->resolver->data, &view, &resolved->found->data);
}

const struct data_names *resolved_data(struct resolved_sample *resolved)
{
    if (!resolved->found->has_data) {
        data_find(&resolved->resolver->data, resolved->thread, resolved->sample,
                  &resolved->found->data);
        /* Looking up the code is what warns that its binary is missing. */
        if (resolved->found->data.unresolved == UNRESOLVED_BINARY_MISSING)
            resolved->found->code = resolved_code(resolved);
        if (resolved->found->data.kind == KIND_STACK && !resolved->found->data.variable &&
            !resolved->sample->access.is_in_frame)
            find_local_by_code(resolved);
    }
    resolved->found->has_data = true;
    return &resolved->found->data;
}

struct typing_input resolved_typing_input(struct resolved_sample *resolved)
{
    return (struct typing_input){&resolved->thread->process->space, resolved->sample,
                                 resolved_code(resolved), resolved_data(resolved)};
}

const struct data_type *resolved_type(struct resolved_sample *resolved)
{
    if (!resolved->found->has_type) {
        struct typing_input input = resolved_typing_input(resolved);
        typing_find(resolved->resolver->typing, &input, &resolved->found->type);
    }
    resolved->found->has_type = true;
    return &resolved->found->type;
}

struct type_names resolved_type_names(struct resolved_sample *resolved)
{
    struct findings *found = resolved->found;
    if (!found->has_type_names) {
        const struct data_type *type = resolved_type(resolved);
        found->type_names = type->method
                                ? type_namer_find(&resolved->resolver->type_namer, &type->at,
                                                  resolved->sample->access.width)
                                : (struct type_names){0};
    }
    found->has_type_names = true;
    return found->type_names;
}

const char *resolved_type_offset(struct resolved_sample *resolved)
{
    const struct data_type *type = resolved_type(resolved);
    if (!type->method)
        return NULL;
    return type_namer_offset(&resolved->resolver->type_namer, &type->at,
                             resolved->sample->access.width);
}

const char *resolved_data_path(struct resolved_sample *resolved)
{
    const struct data_type *type = resolved_type(resolved);
    struct typing_input input = resolved_typing_input(resolved);
    return type->method ? type_namer_path(&resolved->resolver->type_namer, &input, type) : NULL;
}

struct named_stack resolved_stack(struct resolved_sample *resolved)
{
    return stack_of_sample(resolved->resolver->stacks, &resolved->thread->process->space,
                           resolved->sample);
}

struct named_stack resolved_allocation_stack(struct resolved_sample *resolved)
{
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    return allocation ? stack_of_allocation(resolved->resolver->stacks, allocation)
                      : (struct named_stack){0};
}

bool resolved_is_in_shim(const struct resolved_sample *resolved)
{
    if (resolved->found->has_data)
        return resolved->found->data.kind == KIND_PROFILER;
    return data_is_profilers(&resolved->resolver->data, resolved->thread, resolved->sample);
}

bool resolved_is_written_back(struct resolved_sample *resolved)
{
    const struct code_names *code = resolved_code(resolved);
    const struct access *access = &resolved->sample->access;
    if (access->op != OP_LOAD || !access->width || !code->binary)
        return false;
    bool is_new = false;
    struct known_load *load = table_insert(&resolved->resolver->loads, &code, &is_new);
    if (is_new)
        load->is_written_back =
            load_is_written_back(typed_functions_code(typing_functions(resolved->resolver->typing)),
                                 code->binary, code->address);
    return load->is_written_back;
}

enum unresolved unresolved_reason(struct resolved_sample *resolved)
{
    /* With the code's binary gone, so is all that could have named more than the mapping. */
    const struct data_names *data = resolved_data(resolved);
    if (!data->variable && resolved_code(resolved)->is_binary_missing)
        return UNRESOLVED_BINARY_MISSING;
    return data->unresolved ? data->unresolved : resolved_type(resolved)->unresolved;
}

const char *resolved_data_source(struct resolved_sample *resolved, enum data_source_part part)
{
    if (resolved->source_parts)
        return resolved->source_parts[part];
    uint64_t word = resolved->sample->data_source;
    bool is_new = false;
    struct described_source *source = table_insert(&resolved->resolver->sources, &word, &is_new);
    for (unsigned i = 0; is_new && i < PART_COUNT; i++) {
        SCOPED(buffer) text = {0};
        data_source_describe(word, i, &text);
        source->parts[i] = text.size ? names_intern(resolved->names, buffer_text(&text)) : NULL;
    }
    resolved->source_parts = source->parts;
    return source->parts[part];
}

const char *resolved_kernel_label(struct resolved_sample *resolved, const char *name)
{
    struct kernel_label *known = table_insert(&resolved->resolver->kernel_labels, &name, NULL);
    if (!known->label) {
        OWNED_MEMORY char *label = string_format("[k] %s", name);
        OWNED_MEMORY char *identity = string_format("%p", (const void *)name);
        known->label = names_distinct(resolved->names, label, identity);
    }
    return known->label;
}
