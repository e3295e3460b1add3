#include "resolve/resolved_sample.h"

#include "base/table.h"
#include "flow/spin_wait.h"
#include "resolve/holders/holders.h"
#include "resolve/types/type_seeds.h"
#include "sample/estimate.h"
#include "tracepoint/decoder.h"

struct described_data_src {
    uint64_t key;
    const char *parts[PART_COUNT];
};

struct kernel_label {
    const char *key;
    const char *label;
};

struct resolver {
    struct names *names;
    struct code_resolver *code;
    struct data_resolver data;
    struct table data_srcs, kernel_labels;
    struct stack_resolver *stacks;
    struct typing *typing;
    struct type_namer type_namer;
    struct holders *holders;
    struct recording_preview preview; /* empty once it has run */
    struct binary_list *loaded;
    uint64_t lookup_scope; /* of the process that has loaded those */
};

struct resolver *resolver_new(struct names *names, struct catalog *catalog,
                              const struct frame_sightings *sightings,
                              const struct stack_options *stacks,
                              const struct wrapper_globs *wrappers)
{
    struct resolver *resolver = NEW(struct resolver);
    struct code_resolver *code = code_resolver_new(names, catalog);
    struct allocation_resolver *allocations = allocation_resolver_new(code, names, wrappers);
    struct typing *typing = typing_new();
    *resolver = (struct resolver){
        names, code,
        data_resolver_make(names, catalog_kernel(catalog), allocations,
                           typed_functions_code(typing_functions(typing)), sightings),
        TABLE_OF(struct described_data_src), .kernel_labels = TABLE_OF(struct kernel_label)};
    resolver->stacks = stack_resolver_new(resolver->code, names, stacks);
    resolver->typing = typing;
    resolver->type_namer = type_namer_make(names);
    resolver->holders = holders_new(names, code, typing_functions(typing));
    resolver->loaded = catalog_loaded_binaries(catalog);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    holders_free(resolver->holders);
    type_namer_clear(&resolver->type_namer);
    typing_free(resolver->typing);
    stack_resolver_free(resolver->stacks);
    data_resolver_clear(&resolver->data);
    allocation_resolver_free(resolver->data.allocations);
    code_resolver_free(resolver->code);
    table_clear(&resolver->data_srcs);
    table_clear(&resolver->kernel_labels);
    free(resolver);
}

struct ended_recording resolver_end(struct resolver *resolver, struct catalog *catalog)
{
    return (struct ended_recording){catalog, typing_functions(resolver->typing),
                                    &resolver->type_namer};
}

void resolver_set_preview(struct resolver *resolver, struct recording_preview preview)
{
    resolver->preview = preview;
}

void resolver_prefetch(struct resolver *resolver, struct code_place place)
{
    code_resolver_prefetch(resolver->code, place);
}

static void list_loaded_binaries(struct resolver *resolver, const struct address_space *space)
{
    resolver->lookup_scope = space->lookup_scope;
    resolver->loaded->all.count = 0;
    VEC_FOR(image, &space->images) {
        vec_push(&resolver->loaded->all, image->binary);
        image->binary->loaded_with = resolver->loaded;
    }
}

void resolved_sample_init(struct resolved_sample *resolved, struct resolver *resolver,
                          const struct thread *thread, const struct sample *sample)
{
    if (thread->process->space.lookup_scope != resolver->lookup_scope)
        list_loaded_binaries(resolver, &thread->process->space);
    resolved->sample = sample;
    resolved->thread = thread;
    resolved->names = resolver->names;
    resolved->resolver = resolver;
    resolved->data_src_parts = NULL;
    resolved->code = NULL;
    resolved->has_holder = false;
    resolved->has_data = resolved->has_type = resolved->has_type_names = resolved->has_spinning =
        false;
}

struct code_names *resolved_code(struct resolved_sample *resolved)
{
    if (!resolved->code) {
        struct code_resolver *resolver = resolved->resolver->code;
        const struct address_space *space = &resolved->thread->process->space;
        const struct sample *sample = resolved->sample;
        struct code_names *code =
            code_resolver_find(resolver, space, sample->mode, sample->ip, sample->time);
        resolved->code = code_resolver_in_frame(resolver, code, space, &sample->calls, 0);
    }
    return resolved->code;
}

uint64_t resolved_symbol_offset(struct resolved_sample *resolved)
{
    const struct code_names *code = resolved_code(resolved);
    return (code->binary ? code->address : resolved->sample->ip) - code->function_start;
}

const char *resolved_target_symbol(const struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    if (!sample->branch_target || sample->mode == MODE_GUEST)
        return NULL;
    struct resolver *resolver = resolved->resolver;
    bool is_kernel = kernel_owns(resolver->data.kernel, sample->branch_target);
    return code_resolver_find(resolver->code, &resolved->thread->process->space,
                              is_kernel ? MODE_KERNEL : MODE_USER, sample->branch_target,
                              sample->time)
        ->symbol;
}

/* No frame shows where a variable-length array ends, and another thread's may not have been seen.
 */
static void find_local_by_code(struct resolved_sample *resolved)
{
    struct typing_input input = {&resolved->thread->process->space, resolved->sample,
                                 resolved_code(resolved), &resolved->data,
                                 resolved->resolver->code};
    struct pointee candidate = typing_by_dataflow(resolved->resolver->typing, &input);
    if (candidate.type && candidate.local && candidate.local->name)
        data_name_local_array(&resolved->resolver->data, &candidate,
                              (struct code_place){input.code->binary, input.code->address},
                              &resolved->data);
}

const struct data_names *resolved_data(struct resolved_sample *resolved)
{
    if (!resolved->has_data) {
        data_find(&resolved->resolver->data, resolved->thread, resolved->sample, &resolved->data);
        if (resolved->data.allocation &&
            typing_is_chunk(resolved->resolver->typing, resolved->data.allocation,
                            &resolved->sample->block))
            data_name_pool(&resolved->resolver->data, &resolved->data);
        /* Looking up the code is what warns that its binary is missing. */
        if (resolved->data.unresolved == UNRESOLVED_BINARY_MISSING)
            resolved_code(resolved);
        if (resolved->data.kind == KIND_STACK && !resolved->data.variable &&
            !resolved->sample->access.is_in_frame)
            find_local_by_code(resolved);
    }
    resolved->has_data = true;
    return &resolved->data;
}

struct typing_input resolved_typing_input(struct resolved_sample *resolved)
{
    return (struct typing_input){&resolved->thread->process->space, resolved->sample,
                                 resolved_code(resolved), resolved_data(resolved),
                                 resolved->resolver->code};
}

const struct data_type *resolved_type(struct resolved_sample *resolved)
{
    if (!resolved->has_type) {
        struct typing_input input = resolved_typing_input(resolved);
        typing_find(resolved->resolver->typing, &input, &resolved->type);
    }
    resolved->has_type = true;
    return &resolved->type;
}

static void run_preview(struct resolved_sample *resolved)
{
    struct resolver *resolver = resolved->resolver;
    struct recording_preview preview = resolver->preview;
    resolver->preview.run = NULL;
    preview.run(preview.context);
    list_loaded_binaries(resolver, &resolved->thread->process->space);
}

const char *resolved_holder(struct resolved_sample *resolved)
{
    if (!resolved->has_holder) {
        struct typing_input input = resolved_typing_input(resolved);
        if (resolved->resolver->preview.run && holders_has_block(&input))
            run_preview(resolved);
        resolved->holder = holders_find(resolved->resolver->holders, &input);
    }
    resolved->has_holder = true;
    return resolved->holder;
}

void resolved_vote(struct resolved_sample *resolved)
{
    struct typing_input input = resolved_typing_input(resolved);
    holders_vote(resolved->resolver->holders, &input);
}

const char *resolved_data_function(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    const struct dwarfvars_variable *declared =
        data->symbol && !data->function && !data->has_alternatives
            ? resolved_type(resolved)->declaration.variable
            : NULL;
    if (declared && declared->function)
        return names_intern(resolved->names, declared->function->name);
    return data->function;
}

struct type_names resolved_type_names(struct resolved_sample *resolved)
{
    if (!resolved->has_type_names) {
        const struct data_type *type = resolved_type(resolved);
        resolved->type_names = type->method
                                   ? type_namer_find(&resolved->resolver->type_namer, &type->at,
                                                     resolved_type(resolved)->width)
                                   : (struct type_names){0};
    }
    resolved->has_type_names = true;
    return resolved->type_names;
}

const char *resolved_type_offset(struct resolved_sample *resolved)
{
    const struct data_type *type = resolved_type(resolved);
    if (!type->method)
        return NULL;
    return type_namer_offset(&resolved->resolver->type_namer, &type->at,
                             resolved_type(resolved)->width);
}

const char *resolved_type_line(struct resolved_sample *resolved)
{
    const struct data_type *type = resolved_type(resolved);
    return type->method ? type_namer_line(&resolved->resolver->type_namer, &type->at, type->width)
                        : NULL;
}

const char *resolved_data_path(struct resolved_sample *resolved)
{
    const struct data_type *type = resolved_type(resolved);
    struct typing_input input = resolved_typing_input(resolved);
    return type->method ? type_namer_path(&resolved->resolver->type_namer, &input, type) : NULL;
}

const char *resolved_trace_json(const struct resolved_sample *resolved)
{
    return trace_decoder_json(resolved->traces, resolved->sample);
}

/* Without the program to tell, a 64-bit process has its vDSO above 4 GB. So has any process
 * the anonymous stack that exec starts with. */
static bool is_32_bit(const struct address_space *space)
{
    const struct image *program = address_space_main_image(space);
    if (program)
        return program->binary->file->header.e_ident[EI_CLASS] == ELFCLASS32;
    size_t count = space->regions.count;
    while (count && space->regions.items[count - 1].kind == REGION_ANONYMOUS)
        count--;
    return count && space->regions.items[count - 1].start <= UINT32_MAX;
}

const char *resolved_trace_text(const struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    if (!sample->trace.size)
        return NULL;
    return trace_decoder_text(resolved->traces, sample,
                              is_32_bit(&resolved->thread->process->space));
}

struct named_stack resolved_stack(struct resolved_sample *resolved)
{
    return stack_of_sample(resolved->resolver->stacks, &resolved->thread->process->space,
                           resolved->sample);
}

struct user_frame resolved_user_frame(const struct resolved_sample *resolved)
{
    return stack_user_frame(resolved->resolver->stacks, &resolved->thread->process->space,
                            resolved->sample);
}

const char *resolved_cited_line(struct resolved_sample *resolved)
{
    const char *own = resolved_user_frame(resolved).srcline;
    return own ? own : code_srcline(resolved_code(resolved));
}

uint64_t resolved_stack_fingerprint(const struct resolved_sample *resolved)
{
    return stack_fingerprint(resolved->resolver->stacks, &resolved->thread->process->space,
                             resolved->sample);
}

struct named_stack resolved_allocation_stack(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    const struct allocation *allocation = data->chunk ? data->chunk : data->allocation;
    return allocation ? stack_of_allocation(resolved->resolver->stacks, allocation)
                      : (struct named_stack){0};
}

bool resolved_is_in_shim(const struct resolved_sample *resolved)
{
    return sample_ip_is_in_shim(&resolved->resolver->data, resolved->thread, resolved->sample);
}

bool resolved_is_written_back(struct resolved_sample *resolved)
{
    const struct access *access = &resolved->sample->access;
    return access->op == OP_LOAD && access->width &&
           typing_read_modify_write(resolved->resolver->typing, resolved_code(resolved)).width;
}

static bool find_spinning(struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    struct code_names *code = resolved_code(resolved);
    if (!code->has_spinning && code->binary)
        code->spinning =
            spinning_at(typed_functions_code(typing_functions(resolved->resolver->typing)),
                        code->binary, code->address);
    code->has_spinning = true;
    if (code->spinning == SPINS_ON_FAILURE)
        return sample->access.is_failed_exchange ||
               spinning_has_failed(code->binary, code->address, &sample->registers);
    /* A load that was seen to move on each time finds its many locks free. */
    enum access_pattern pattern = sample->estimate ? sample->estimate->pattern : PATTERN_UNKNOWN;
    return code->spinning == SPINS_ALWAYS &&
           (pattern == PATTERN_UNKNOWN || pattern == PATTERN_FIXED);
}

bool resolved_is_spinning(struct resolved_sample *resolved)
{
    if (!resolved->has_spinning)
        resolved->is_spinning = find_spinning(resolved);
    resolved->has_spinning = true;
    return resolved->is_spinning;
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
    if (resolved->data_src_parts)
        return resolved->data_src_parts[part];
    uint64_t word = resolved->sample->data_source;
    bool is_new = false;
    struct described_data_src *data_src =
        table_insert(&resolved->resolver->data_srcs, &word, &is_new);
    for (unsigned i = 0; is_new && i < PART_COUNT; i++) {
        SCOPED(buffer) text = {0};
        data_source_describe(word, i, &text);
        data_src->parts[i] = text.size ? names_intern(resolved->names, buffer_text(&text)) : NULL;
    }
    resolved->data_src_parts = data_src->parts;
    return data_src->parts[part];
}

/* Two names that read alike but differ get labels that differ too. */
static const char *label_in_kernel(struct resolved_sample *resolved, const char *name)
{
    struct kernel_label *known = table_insert(&resolved->resolver->kernel_labels, &name, NULL);
    if (!known->label) {
        OWNED_MEMORY char *label = string_format("[k] %s", name);
        OWNED_MEMORY char *identity = string_format("%p", (const void *)name);
        known->label = names_distinct(resolved->names, label, identity);
    }
    return known->label;
}

const char *resolved_symbol_label(struct resolved_sample *resolved)
{
    const struct code_names *code = resolved_code(resolved);
    bool is_kernel = code->symbol && resolved->sample->mode == MODE_KERNEL;
    return is_kernel ? label_in_kernel(resolved, code->symbol) : code->label;
}

static const char *reason_for_no_data(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    if (data->kind == KIND_PROFILER)
        return "(heap tracking)";
    if (resolved->sample->access.status == ACCESS_UNEXAMINED)
        return NULL;
    if (data->kind == KIND_NONE)
        return "(no memory access)";
    if (data->kind == KIND_TLS)
        return "(thread-local)";
    if (data->is_kernel)
        return "(kernel memory)";
    switch (data->unresolved) {
    case UNRESOLVED_BINARY_MISSING:
        return "(binary missing)";
    case UNRESOLVED_CODE_UNAVAILABLE:
        return "(code not readable)";
    case UNRESOLVED_ADDRESS_LOST:
        return "(address lost)";
    default:
        return "(in no known mapping)";
    }
}

const char *resolved_data_label(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    if (data->is_kernel && data->variable)
        return label_in_kernel(resolved, data->data);
    if (data->chunk)
        return names_intern(resolved->names, "(inside a pool)");
    if (data->section)
        return names_format(resolved->names, "(in %s)", data->section);
    return data->data ? data->data : reason_for_no_data(resolved);
}
