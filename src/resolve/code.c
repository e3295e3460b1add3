#include "resolve/code.h"

#include "base/arena.h"
#include "base/table.h"
#include "base/text.h"
#include "resolve/folded_calls.h"

#include <inttypes.h>

/* Code in no binary is known only by its mapping's name, which then stands in for the binary.
 * So does a member of a fold. */
struct code_key {
    const void *owner;
    uint64_t address;
};

struct known_code {
    struct code_key key;
    struct code_names *names;
};

struct code_resolver {
    struct names *names;
    struct table known;
    struct kernel *kernel;
    struct jit_names *jit;
    const struct recorded_symbols *recorded; /* or NULL */
    struct arena arena;
};

struct code_resolver *code_resolver_new(struct names *names, struct catalog *catalog)
{
    struct code_resolver *resolver = NEW(struct code_resolver);
    *resolver = (struct code_resolver){names, TABLE_OF(struct known_code), catalog_kernel(catalog),
                                       .jit = catalog_jit_names(catalog),
                                       .recorded = catalog_options(catalog)->symbols};
    return resolver;
}

void code_resolver_free(struct code_resolver *resolver)
{
    if (!resolver)
        return;
    arena_clear(&resolver->arena);
    table_clear(&resolver->known);
    free(resolver);
}

static void name_in_binary(struct names *names, struct binary *binary, uint64_t address,
                           struct code_names *code)
{
    *code = (struct code_names){.dso = binary->name, .binary = binary, .address = address};
    struct symbol *symbol = binary_function_symbol(binary, address);
    struct range function;
    if (symbol) {
        code->fold = binary_fold_at(binary, address);
        code->label = code->symbol =
            code->fold ? code->fold->name : binary_function_name(binary, symbol);
        code->function_start = symbol->start;
    } else if (binary_function_at(binary, address, &function)) {
        code->label = names_format(names, "%s+0x%" PRIx64, binary->name, function.start);
        code->function_start = function.start;
    } else {
        code->label = names_format(names, "(in %s)", binary->name);
    }
}

struct code_names *code_resolver_in_binary(struct code_resolver *resolver, struct binary *binary,
                                           uint64_t address)
{
    struct code_key key = {binary, address};
    struct known_code *known = table_insert(&resolver->known, &key, NULL);
    if (!known->names) {
        known->names = ARENA_NEW(&resolver->arena, struct code_names);
        name_in_binary(resolver->names, binary, address, known->names);
    }
    return known->names;
}

static struct code_names *as_member(struct code_resolver *resolver, struct code_names *code,
                                    const struct fold_member *member)
{
    if (!member)
        return code;
    struct known_code *known =
        table_insert(&resolver->known, &(struct code_key){member, code->address}, NULL);
    if (!known->names) {
        known->names = ARENA_NEW(&resolver->arena, struct code_names);
        name_in_binary(resolver->names, code->binary, code->address, known->names);
        known->names->member = member;
        known->names->label = known->names->symbol = member->name;
    }
    return known->names;
}

struct code_names *code_resolver_in_frame(struct code_resolver *resolver, struct code_names *code,
                                          const struct address_space *space,
                                          const struct call_stack *calls, size_t index)
{
    return code->fold
               ? as_member(resolver, code, fold_member_in_frame(code->fold, space, calls, index))
               : code;
}

struct code_names *code_resolver_called_by(struct code_resolver *resolver, struct code_names *code,
                                           const struct code_names *caller)
{
    struct folded_place from = {{caller->binary, caller->address}, caller->fold, caller->member};
    return code->fold ? as_member(resolver, code, fold_member_called(code->fold, &from)) : code;
}

static struct code_names *find_nameless(struct code_resolver *resolver, const char *object,
                                        bool is_binary_missing)
{
    struct code_key key = {object, is_binary_missing};
    struct known_code *known = table_insert(&resolver->known, &key, NULL);
    if (!known->names) {
        known->names = ARENA_NEW(&resolver->arena, struct code_names);
        *known->names = (struct code_names){
            .dso = object,
            .label = object ? names_format(resolver->names, "(in %s)", object) : "(unknown code)",
            .is_binary_missing = is_binary_missing};
    }
    return known->names;
}

static struct code_names *find_in_kernel(struct code_resolver *resolver, uint64_t ip)
{
    uint64_t bias = 0;
    struct binary *vmlinux = kernel_binary_at(resolver->kernel, ip, &bias);
    if (vmlinux)
        return code_resolver_in_binary(resolver, vmlinux, ip - bias);
    struct code_key key = {resolver->kernel, ip};
    struct known_code *known = table_insert(&resolver->known, &key, NULL);
    if (!known->names) {
        struct kernel_name name = kernel_function_at(resolver->kernel, ip);
        known->names = ARENA_NEW(&resolver->arena, struct code_names);
        *known->names = (struct code_names){
            .symbol = name.symbol,
            .dso = name.object,
            .label =
                name.symbol ? name.symbol : names_format(resolver->names, "(in %s)", name.object),
            .function_start = name.symbol ? ip - name.offset : 0};
    }
    return known->names;
}

static struct code_names *find_jitted(struct code_resolver *resolver, struct process_id process,
                                      uint64_t ip, uint64_t time)
{
    const struct jit_line *function = jit_names_find(resolver->jit, process, ip, time);
    if (!function)
        return NULL;
    struct known_code *known =
        table_insert(&resolver->known, &(struct code_key){function, 0}, NULL);
    if (!known->names) {
        known->names = ARENA_NEW(&resolver->arena, struct code_names);
        const char *name = names_intern(resolver->names, function->name);
        *known->names = (struct code_names){.symbol = name,
                                            .dso = names_intern(resolver->names, "[JIT]"),
                                            .label = name,
                                            .function_start = function->start};
    }
    return known->names;
}

/* NULL unless the recording has symbols of the region's file. */
static struct code_names *find_recorded(struct code_resolver *resolver, const struct region *region,
                                        uint64_t ip)
{
    const struct recorded_file *file =
        region ? recorded_symbols_file(resolver->recorded, region->path) : NULL;
    if (!file)
        return NULL;
    uint64_t bias =
        recorded_file_bias(file, region->origin, region->file_offset, region->protection);
    const struct recorded_symbol *symbol = recorded_file_symbol(file, ip - bias);
    if (!symbol)
        return find_nameless(resolver, region->name, region->missing);
    struct known_code *known = table_insert(&resolver->known, &(struct code_key){symbol, 0}, NULL);
    if (!known->names) {
        known->names = ARENA_NEW(&resolver->arena, struct code_names);
        /* simpleperf calls a whole PLT "@plt". */
        const char *name =
            *symbol->raw_name == '@'
                ? names_intern(resolver->names, symbol->raw_name)
                : symbol_name(&(struct symbol){.raw_name = symbol->raw_name}, resolver->names);
        bool is_jitted = region->protection & PROT_JIT_SYMFILE;
        *known->names = (struct code_names){
            .symbol = name,
            .dso = is_jitted ? names_intern(resolver->names, "[JIT]") : region->name,
            .label = name,
            .function_start = symbol->start,
            .is_binary_missing = region->missing};
    }
    return known->names;
}

/* A stripped binary may lack what the recording has. */
static struct code_names *find_in_image(struct code_resolver *resolver,
                                        const struct address_space *space,
                                        const struct image *image, uint64_t ip)
{
    struct code_names *code = code_resolver_in_binary(resolver, image->binary, ip - image->bias);
    struct code_names *recorded =
        code->symbol ? NULL : find_recorded(resolver, address_space_region(space, ip), ip);
    return recorded && recorded->symbol ? recorded : code;
}

struct code_names *code_resolver_find(struct code_resolver *resolver,
                                      const struct address_space *space, enum cpu_mode mode,
                                      uint64_t ip, uint64_t time)
{
    if (mode == MODE_KERNEL)
        return find_in_kernel(resolver, ip);
    if (mode == MODE_GUEST)
        return find_nameless(resolver, NULL, false);
    const struct image *image = address_space_image(space, ip);
    if (image)
        return find_in_image(resolver, space, image, ip);
    struct code_names *jitted = find_jitted(resolver, address_space_process(space), ip, time);
    if (jitted)
        return jitted;
    const struct region *region = address_space_region(space, ip);
    struct code_names *recorded = find_recorded(resolver, region, ip);
    if (recorded)
        return recorded;
    if (region && region->missing)
        catalog_entry_warn(region->missing);
    return find_nameless(resolver, region ? region->name : NULL, region && region->missing);
}

bool code_resolver_has_jit(const struct code_resolver *resolver, const struct address_space *space)
{
    return jit_names_may_change(resolver->jit, address_space_process(space));
}

void code_resolver_prefetch(struct code_resolver *resolver, struct code_place place)
{
    const struct known_code *earlier =
        table_prefetch(&resolver->known, &(struct code_key){place.binary, place.address});
    if (earlier)
        __builtin_prefetch(earlier->names);
}

const struct dwarfvars_function *code_function(const struct code_names *code)
{
    if (code_is_described(code))
        return binary_source_function(code->binary, code->address);
    return code->member ? code->member->function : NULL;
}

const struct dwarfvars_function *code_innermost_call(const struct code_names *code)
{
    return code->fold ? code_function(code) : binary_innermost_call(code->binary, code->address);
}

bool code_has_own_lines(const struct code_names *code)
{
    const struct fold *fold = code->fold;
    return code->binary &&
           (!fold || fold->has_one_source || (code_is_described(code) && !fold->has_mixed_lines));
}

const char *code_srcline(struct code_names *code)
{
    if (!code->has_srcline) {
        code->srcline =
            code_has_own_lines(code) ? binary_srcline(code->binary, code->address) : NULL;
        code->has_srcline = true;
    }
    return code->srcline;
}

const char *inlined_name(struct names *names, const struct dwarfvars_function *function)
{
    OWNED_MEMORY char *plain = function->linkage_name ? demangle(function->linkage_name) : NULL;
    return names_intern(names, plain ? plain : function->name);
}

const char *line_of_call(struct names *names, const struct dwarfvars_function *function)
{
    if (!function->call_file || !function->call_line)
        return NULL;
    return names_format(names, "%s:%u", path_base_name(function->call_file), function->call_line);
}

const char *code_function_name(struct code_names *code, struct names *names)
{
    if (code->function_name || !code->symbol)
        return code->function_name;
    const struct dwarfvars_function *function = code_innermost_call(code);
    if (function && function->caller)
        code->function_name = inlined_name(names, function);
    else if (function && binary_go_function(code->binary, code->address))
        code->function_name = names_intern(names, function->name);
    else if (code->fold && !code->member)
        code->function_name = code->symbol;
    else
        code->function_name =
            names_intern_length(names, code->symbol, symbol_length_without_clone(code->symbol));
    return code->function_name;
}
