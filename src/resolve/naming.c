#include "resolve/naming.h"

#include "arch/write_back.h"
#include "base/table.h"
#include "resolve/type_seeds.h"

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
    struct findings_cache findings;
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
    resolver->findings = findings_cache_make();
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    findings_cache_clear(&resolver->findings);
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
    findings_expect(&resolver->findings, places, count);
}

void resolver_foresee(struct resolver *resolver, const uint64_t *ips, size_t count)
{
    typing_foresee(resolver->typing, ips, count);
}

void resolver_outdate(struct resolver *resolver)
{
    findings_outdate(&resolver->findings);
}

void naming_start(struct naming *naming, struct resolver *resolver, const struct thread *thread,
                  const struct sample *sample)
{
    naming->sample = sample;
    naming->thread = thread;
    naming->names = resolver->names;
    naming->resolver = resolver;
    naming->source_parts = NULL;
    naming->found = findings_of(&resolver->findings, sample);
}

struct code_names *naming_code(struct naming *naming)
{
    if (!naming->found->code)
        naming->found->code =
            code_resolver_find(naming->resolver->code, &naming->thread->process->space,
                               naming->sample->mode, naming->sample->ip);
    return naming->found->code;
}

/* No frame shows where a variable-length array ends, or what another thread's stack holds. */
static void find_local_by_code(struct naming *naming)
{
    struct typing_input input = {&naming->thread->process->space, naming->sample,
                                 naming_code(naming), &naming->found->data};
    struct pointee view = typing_view(naming->resolver->typing, &input, TYPE_DATAFLOW);
    if (view.type && view.local && view.local->name)
        data_name_local_array(&naming->resolver->data, &view, &naming->found->data);
}

const struct data_names *naming_data(struct naming *naming)
{
    if (!naming->found->has_data) {
        data_find(&naming->resolver->data, naming->thread, naming->sample, &naming->found->data);
        /* Looking up the code is what warns that its binary is missing. */
        if (naming->found->data.unresolved == UNRESOLVED_BINARY_MISSING)
            naming->found->code = naming_code(naming);
        if (naming->found->data.kind == KIND_STACK && !naming->found->data.variable &&
            !naming->sample->access.is_in_frame)
            find_local_by_code(naming);
    }
    naming->found->has_data = true;
    return &naming->found->data;
}

struct typing_input naming_typing_input(struct naming *naming)
{
    return (struct typing_input){&naming->thread->process->space, naming->sample,
                                 naming_code(naming), naming_data(naming)};
}

const struct data_type *naming_type(struct naming *naming)
{
    if (!naming->found->has_type) {
        struct typing_input input = naming_typing_input(naming);
        typing_find(naming->resolver->typing, &input, &naming->found->type);
    }
    naming->found->has_type = true;
    return &naming->found->type;
}

struct type_names naming_type_names(struct naming *naming)
{
    struct findings *found = naming->found;
    if (!found->has_type_names) {
        const struct data_type *type = naming_type(naming);
        found->type_names = type->method ? type_namer_find(&naming->resolver->type_namer, &type->at,
                                                           naming->sample->access.width)
                                         : (struct type_names){0};
    }
    found->has_type_names = true;
    return found->type_names;
}

const char *naming_type_offset(struct naming *naming)
{
    const struct data_type *type = naming_type(naming);
    if (!type->method)
        return NULL;
    return type_namer_offset(&naming->resolver->type_namer, &type->at,
                             naming->sample->access.width);
}

const char *naming_data_path(struct naming *naming)
{
    const struct data_type *type = naming_type(naming);
    struct typing_input input = naming_typing_input(naming);
    return type->method ? type_namer_path(&naming->resolver->type_namer, &input, type) : NULL;
}

struct named_stack naming_stack(struct naming *naming)
{
    return stack_of_sample(naming->resolver->stacks, &naming->thread->process->space,
                           naming->sample);
}

struct named_stack naming_allocation_stack(struct naming *naming)
{
    const struct allocation *allocation = naming_data(naming)->allocation;
    return allocation ? stack_of_allocation(naming->resolver->stacks, allocation)
                      : (struct named_stack){0};
}

bool naming_is_in_shim(const struct naming *naming)
{
    if (naming->found->has_data)
        return naming->found->data.kind == KIND_PROFILER;
    return data_is_profilers(&naming->resolver->data, naming->thread, naming->sample);
}

bool naming_is_written_back(struct naming *naming)
{
    const struct code_names *code = naming_code(naming);
    const struct access *access = &naming->sample->access;
    if (access->op != OP_LOAD || !access->width || !code->binary)
        return false;
    bool is_new = false;
    struct known_load *load = table_insert(&naming->resolver->loads, &code, &is_new);
    if (is_new)
        load->is_written_back =
            load_is_written_back(typed_functions_code(typing_functions(naming->resolver->typing)),
                                 code->binary, code->address);
    return load->is_written_back;
}

enum unresolved naming_unresolved(struct naming *naming)
{
    /* With the code's binary gone, so is all that could have named more than the mapping. */
    const struct data_names *data = naming_data(naming);
    if (!data->variable && naming_code(naming)->is_binary_missing)
        return UNRESOLVED_BINARY_MISSING;
    return data->unresolved ? data->unresolved : naming_type(naming)->unresolved;
}

const char *naming_data_source(struct naming *naming, enum data_source_part part)
{
    if (naming->source_parts)
        return naming->source_parts[part];
    uint64_t word = naming->sample->data_source;
    bool is_new = false;
    struct described_source *source = table_insert(&naming->resolver->sources, &word, &is_new);
    for (unsigned i = 0; is_new && i < PART_COUNT; i++) {
        SCOPED(buffer) text = {0};
        data_source_describe(word, i, &text);
        source->parts[i] = text.size ? names_intern(naming->names, buffer_text(&text)) : NULL;
    }
    naming->source_parts = source->parts;
    return source->parts[part];
}

const char *naming_kernel_label(struct naming *naming, const char *name)
{
    struct kernel_label *known = table_insert(&naming->resolver->kernel_labels, &name, NULL);
    if (!known->label) {
        OWNED_MEMORY char *label = string_format("[k] %s", name);
        OWNED_MEMORY char *identity = string_format("%p", (const void *)name);
        known->label = names_distinct(naming->names, label, identity);
    }
    return known->label;
}
