#include "resolve/data.h"

#include "resolve/go_memory.h"
#include "sample/evsel.h"
#include "sample/heap_protocol.h"

/* The kernel keeps at least this much free below the main stack for it to grow into. */
#define STACK_GROWTH_ROOM (UINT64_C(128) << 20)

/** An address, or the start of an array at an index that was lost. */
struct place {
    uint64_t address;
    int64_t displacement;
    uint64_t stride; /* 0 for an address */
    /* Of the code that makes the access; NULL for the kernel's memory. */
    const struct address_space *space;
    uint64_t ip;
};

struct data_resolver data_resolver_make(struct names *names, struct kernel *kernel,
                                        struct allocation_resolver *allocations,
                                        struct code_cache *code,
                                        const struct frame_sightings *sightings)
{
    struct locals *locals = locals_new(names);
    return (struct data_resolver){names,
                                  names_intern(names, "[stack]"),
                                  kernel,
                                  allocations,
                                  names_intern(names, "[heap]"),
                                  names_intern(names, HEAP_SHIM_NAME),
                                  locals,
                                  shared_slots_new(names, locals, code),
                                  merged_constants_new(names),
                                  common_blocks_new(names),
                                  other_stacks_new(locals, sightings)};
}

void data_resolver_clear(struct data_resolver *resolver)
{
    other_stacks_free(TAKE(resolver->other_stacks));
    common_blocks_free(TAKE(resolver->commons));
    merged_constants_free(TAKE(resolver->constants));
    shared_slots_free(TAKE(resolver->slots));
    locals_free(TAKE(resolver->locals));
}

/* Compilers fold constants into the base: for a[i - 1] it points into the preceding object. */
static bool is_plausible_array(uint64_t start, uint64_t size, struct place place)
{
    uint64_t offset = place.address - start;
    return offset < size / 2 && (size - offset) / 2 > place.stride;
}

/* The member, or the block if there is none. */
static struct symbol *look_into_common(const struct data_resolver *resolver, struct symbol *symbol,
                                       struct place place, struct data_names *data)
{
    const struct image *code = address_space_image(place.space, place.ip);
    uint64_t pc = code && code->binary == data->binary ? place.ip - code->bias : 0;
    struct common_member *member =
        common_member_at(resolver->commons, data->binary, symbol, place.address, pc);
    if (!member)
        return symbol;
    data->local = member->declaration;
    return &member->symbol;
}

static void name_symbol(const struct data_resolver *resolver, struct binary *binary,
                        struct symbol_list *list, struct place place, struct data_names *data)
{
    data->binary = binary;
    data->data = data->dso = binary->name;
    struct symbol *symbol = symbol_list_find(list, place.address);
    if (symbol && place.space && common_block_is(resolver->commons, binary, symbol))
        symbol = look_into_common(resolver, symbol, place, data);
    if (place.stride && !(symbol && is_plausible_array(symbol->start, symbol->size, place))) {
        data->local = (struct declaration){0};
        data->unresolved = UNRESOLVED_ADDRESS_LOST;
    } else if (!symbol) {
        data->unresolved =
            binary_symbols(binary)->is_complete ? UNRESOLVED_NO_VARIABLE : UNRESOLVED_NO_SYMBOLS;
    } else {
        data->symbol = symbol;
        data->data = symbol_distinct_name(list, symbol, binary->name, resolver->names);
        data->variable = symbol->name;
        data->function = symbol->function;
        data->offset = place.address - symbol->start + (uint64_t)place.displacement;
        data->stride = place.stride;
        data->has_offset = !place.stride;
    }
}

static void set_alternatives(struct data_names *data, const struct alternatives *all)
{
    if (!all)
        return;
    data->has_alternatives = true;
    data->data = all->distinct_name;
    data->variable = all->name;
    data->function = all->function;
    data->local = all->declaration;
    data->has_offset &= all->have_one_start;
}

static void name_global(const struct data_resolver *resolver, const struct image *image,
                        struct place place, struct data_names *data)
{
    struct binary *binary = image->binary;
    place.address -= image->bias;
    data->kind = KIND_GLOBAL;
    name_symbol(resolver, binary, &binary_symbols(binary)->objects, place, data);
    if (data->symbol) {
        set_alternatives(data, merged_constants_at(resolver->constants, binary, data->symbol));
    } else if (!place.stride) {
        data->section = binary_section_at(binary, place.address);
        data->offset = place.address - LEAST_PAGE_DOWN(binary->extent.start);
        data->has_offset = true;
    }
}

static void name_kernel_memory(const struct data_resolver *resolver, uint64_t address,
                               struct data_names *data)
{
    struct image vmlinux = {0};
    vmlinux.binary = kernel_binary_at(resolver->kernel, address, &vmlinux.bias);
    struct kernel_name name = kernel_variable_at(resolver->kernel, address);
    if (vmlinux.binary)
        name_global(resolver, &vmlinux, (struct place){.address = address}, data);
    else if (name.symbol)
        *data = (struct data_names){.kind = KIND_GLOBAL,
                                    .data = name.distinct_name,
                                    .variable = name.symbol,
                                    .dso = name.object,
                                    .offset = name.offset,
                                    .has_offset = true};
    else
        data->unresolved =
            kernel_has_variables(resolver->kernel) ? UNRESOLVED_NO_VARIABLE : UNRESOLVED_NO_SYMBOLS;
    data->is_kernel = true;
}

static void name_thread_local(const struct data_resolver *resolver,
                              const struct address_space *space, const struct sample *sample,
                              struct data_names *data)
{
    const struct tls_place *tls = &sample->access.tls;
    const struct image *image = tls->module ? address_space_image(space, tls->module) : NULL;
    data->kind = KIND_TLS;
    if (image) {
        struct place place = {.address = tls->offset, .stride = !tls->is_exact, space, sample->ip};
        name_symbol(resolver, image->binary, &binary_symbols(image->binary)->thread_locals, place,
                    data);
    } else {
        data->unresolved = UNRESOLVED_NO_VARIABLE;
    }
}

/* The fault that grows the main stack is sampled before the larger mapping is reported. */
static bool is_below_main_stack(const struct address_space *space, uint64_t address)
{
    size_t below = vec_count_up_to(&space->regions, address);
    if (below == space->regions.count)
        return false;
    const struct region *above = &space->regions.items[below];
    return above->kind == REGION_STACK && above->start - address < STACK_GROWTH_ROOM;
}

static bool is_on_a_stack(const struct address_space *space, const struct region *region,
                          const struct access *access, uint64_t address)
{
    if (access->is_in_frame)
        return true;
    if (!region)
        return is_below_main_stack(space, address);
    return region->kind == REGION_STACK || address_space_stack(space, address);
}

static void name_stack(const struct data_resolver *resolver, struct data_names *data)
{
    data->kind = KIND_STACK;
    data->data = data->dso = resolver->stack_name;
    data->unresolved = UNRESOLVED_NO_VARIABLE;
}

static void set_local(struct data_names *data, const struct local *local, uint64_t stride)
{
    data->unresolved = RESOLVED;
    data->data = local->distinct_name;
    data->variable = local->name;
    data->function = local->function;
    data->local = local->declaration;
    data->offset = local->offset;
    data->stride = stride;
    data->has_offset = !stride;
}

/* With a lost index, the base may be the frame's own pointer, and the displacement the array's
 * place in the frame. */
static void name_local(const struct data_resolver *resolver, const struct address_space *space,
                       const struct sample *sample, struct place place, struct data_names *data)
{
    name_stack(resolver, data);
    place.address += (uint64_t)place.displacement;
    struct local local;
    data->unresolved = locals_find(resolver->locals, space, sample, place.address, &local);
    if (data->unresolved &&
        !other_stacks_find(resolver->other_stacks, space, sample, place.address, &local))
        return;
    if (shared_slots_is_vacated(resolver->slots, &local)) {
        data->unresolved = UNRESOLVED_NO_VARIABLE;
        return;
    }
    const struct dwarfvars_variable *variable = local.declaration.variable;
    if (place.stride &&
        !(variable && variable->type &&
          is_plausible_array(place.address - local.offset, variable->type->size, place))) {
        data->unresolved = UNRESOLVED_ADDRESS_LOST;
        return;
    }
    set_local(data, &local, place.stride);
    set_alternatives(data, shared_slots_at(resolver->slots, &local));
}

void data_name_local_array(const struct data_resolver *resolver, const struct pointee *element,
                           struct code_place code, struct data_names *data)
{
    struct local local;
    locals_name(resolver->locals, (struct declaration){element->vars, element->local}, &local);
    local.offset = (uint64_t)element->offset;
    local.code = code;
    set_local(data, &local, element->stride ? element->stride : element->type->size);
    set_alternatives(data, shared_slots_at(resolver->slots, &local));
}

static void name_mapping(const struct region *region, struct place place, struct data_names *data)
{
    data->kind = region->kind == REGION_HEAP ? KIND_HEAP : KIND_MAPPED;
    data->unresolved =
        region->kind == REGION_HEAP ? UNRESOLVED_UNTRACKED_HEAP : UNRESOLVED_NO_VARIABLE;
    data->data = data->dso = region->name;
    data->offset = place.address - region->origin;
    data->has_offset = !place.stride;
    if (region->missing) {
        catalog_entry_warn(region->missing);
        data->unresolved = UNRESOLVED_BINARY_MISSING;
    }
}

static void name_go_heap(const struct data_resolver *resolver, const struct region *arena,
                         struct place place, struct data_names *data)
{
    struct region heap = *arena;
    heap.kind = REGION_HEAP;
    heap.name = resolver->heap_name;
    name_mapping(&heap, place, data);
}

static void name_block(const struct data_resolver *resolver, const struct address_space *space,
                       const struct heap_block *block, struct place place, struct data_names *data)
{
    data->kind = KIND_HEAP;
    data->data = data->dso = resolver->heap_name;
    if (place.stride && !is_plausible_array(block->start, block->size, place)) {
        data->unresolved = UNRESOLVED_ADDRESS_LOST;
        return;
    }
    data->allocation = allocation_of_block(resolver->allocations, space, block);
    if (data->allocation->site)
        data->data = data->allocation->site_name;
    else
        data->unresolved = data->allocation->unresolved;
    data->offset = place.address - block->start + (uint64_t)place.displacement;
    data->stride = place.stride;
    data->has_offset = !place.stride;
}

void data_name_pool(const struct data_resolver *resolver, struct data_names *data)
{
    *data = (struct data_names){KIND_HEAP, UNRESOLVED_INSIDE_POOL, resolver->heap_name,
                                .dso = resolver->heap_name, .chunk = data->allocation};
}

static void name_place(const struct data_resolver *resolver, const struct address_space *space,
                       const struct sample *sample, struct place place, struct data_names *data)
{
    if (sample->block.id && place.address - sample->block.start < sample->block.size) {
        name_block(resolver, space, &sample->block, place, data);
        return;
    }
    const struct image *image = address_space_image(space, place.address);
    if (image) {
        name_global(resolver, image, place, data);
        return;
    }
    const struct region *region = address_space_region(space, place.address);
    enum go_use use = region ? go_use_of(space, region, sample, place.address) : GO_USE_UNKNOWN;
    if (use == GO_USE_STACK || is_on_a_stack(space, region, &sample->access, place.address))
        name_local(resolver, space, sample, place, data);
    else if (use == GO_USE_HEAP)
        name_go_heap(resolver, region, place, data);
    else if (region)
        name_mapping(region, place, data);
    else
        data->unresolved = UNRESOLVED_NO_VARIABLE;
}

static void name_access(const struct data_resolver *resolver, const struct address_space *space,
                        const struct sample *sample, struct data_names *data)
{
    const struct access *access = &sample->access;
    const struct indexed_place *base = &access->base;
    if (access->is_tls)
        name_thread_local(resolver, space, sample, data);
    else if (access->method != ADDRESS_UNKNOWN)
        name_place(resolver, space, sample,
                   (struct place){access->address, .space = space, sample->ip}, data);
    else if (access->has_base_only)
        name_place(resolver, space, sample,
                   (struct place){base->start, base->displacement, base->stride, space, sample->ip},
                   data);
    else if (access->is_in_frame)
        name_stack(resolver, data);
    else
        data->unresolved = UNRESOLVED_ADDRESS_LOST;
}

bool sample_ip_is_in_shim(const struct data_resolver *resolver, const struct thread *thread,
                          const struct sample *sample)
{
    const struct region *code = address_space_region(&thread->process->space, sample->ip);
    return code && code->name == resolver->shim_name;
}

void data_find(const struct data_resolver *resolver, const struct thread *thread,
               const struct sample *sample, struct data_names *data)
{
    *data = (struct data_names){.kind = KIND_UNKNOWN};
    if (sample_ip_is_in_shim(resolver, thread, sample)) {
        data->kind = KIND_PROFILER;
        return;
    }
    switch (sample->access.status) {
    case ACCESS_NONE:
        data->kind = KIND_NONE;
        break;
    case ACCESS_CODE_UNAVAILABLE:
        data->unresolved = UNRESOLVED_CODE_UNAVAILABLE;
        break;
    case ACCESS_BINARY_MISSING:
        data->unresolved = UNRESOLVED_BINARY_MISSING;
        break;
    case ACCESS_MADE:
        if (sample->mode == MODE_GUEST)
            data->unresolved = UNRESOLVED_NO_SYMBOLS;
        else if (sample->mode == MODE_KERNEL &&
                 kernel_owns(resolver->kernel, sample->access.address))
            name_kernel_memory(resolver, sample->access.address, data);
        else
            name_access(resolver, &thread->process->space, sample, data);
        break;
    default:
        /* A tracepoint is no access, so it has no address to lose. */
        if (sample->evsel->is_tracepoint)
            data->kind = KIND_NONE;
        else
            data->unresolved = UNRESOLVED_ADDRESS_LOST;
    }
}

const char *data_kind_name(enum data_kind kind)
{
    static const char *const names[] = {
        [KIND_UNKNOWN] = "unknown", [KIND_NONE] = "none",        [KIND_GLOBAL] = "global",
        [KIND_TLS] = "tls",         [KIND_STACK] = "stack",      [KIND_HEAP] = "heap",
        [KIND_MAPPED] = "mapped",   [KIND_PROFILER] = "profiler"};
    return names[kind];
}
