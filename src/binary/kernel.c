#include "binary/kernel.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/kallsyms.h"
#include "binary/perf_cache.h"

/* No 32-bit kernel starts below this. */
#define LEAST_32_BIT_START (UINT64_C(1) << 30)

/* The labels that a recording's mapping of the kernel may end at. */
static const char *const end_labels[] = {"_etext", "_edata", "_einittext"};

struct module {
    uint64_t start, end;
    const char *name; /* interned, in brackets */
};

struct kernel {
    struct kernel_files files;
    const struct recorded_symbols *recorded;
    const struct search_paths *search;
    struct names *names;
    const char *name;

    /* What the recording says. */
    const char *anchor;      /* a symbol's name, or NULL */
    uint64_t anchor_address; /* 0 if it was hidden */
    uint64_t end_label;      /* the address of one of `end_labels`; 0 if not known */
    struct file_identity identity, saved_kallsyms;
    VEC(struct module) mapped; /* by address */

    bool is_loaded;
    struct binary *vmlinux;
    uint64_t vmlinux_bias;
    struct kallsyms kallsyms;
    struct symbol_list functions, variables;
    VEC(struct module) owners; /* runs of those symbols that belong to one module */
};

struct kernel *kernel_new(struct kernel_files files, const struct recorded_symbols *recorded,
                          const struct search_paths *search, struct names *names)
{
    struct kernel *kernel = NEW(struct kernel);
    *kernel =
        (struct kernel){files, recorded, search, names, .name = names_intern(names, KERNEL_NAME)};
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    binary_free(kernel->vmlinux);
    kallsyms_clear(&kernel->kallsyms);
    symbol_list_clear(&kernel->functions);
    symbol_list_clear(&kernel->variables);
    vec_clear(&kernel->mapped);
    vec_clear(&kernel->owners);
    free(kernel);
}

/* "/lib/modules/…/snd-pcm.ko.xz" is "[snd_pcm]" in kallsyms. */
static const char *module_name(struct names *names, const char *path)
{
    if (path[0] == '[')
        return names_intern(names, path);
    OWNED_MEMORY char *name = string_copy(path_base_name(path));
    name[strcspn(name, ".")] = 0;
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    return names_format(names, "[%s]", name);
}

/* Before version 5.3, perf let the mapping run up to a module or to the end of memory. */
static uint64_t end_label_of(const struct mmap_record *mapping)
{
    uint64_t end = mapping->start + mapping->size;
    bool is_at_page_edge = end % LEAST_PAGE_BYTES == 0 || (end + 1) % LEAST_PAGE_BYTES == 0;
    return mapping->start == mapping->file_offset && !is_at_page_edge ? end : 0;
}

void kernel_map(struct kernel *kernel, const struct mmap_record *mapping)
{
    if (text_starts_with(mapping->path, KERNEL_NAME)) {
        kernel->anchor = names_intern(kernel->names, mapping->path + strlen(KERNEL_NAME));
        kernel->anchor_address = mapping->file_offset;
        kernel->end_label = end_label_of(mapping);
        kernel->identity = mapping->identity;
    } else if (strcmp(mapping->path, SAVED_KALLSYMS_PATH) == 0) {
        kernel->saved_kallsyms = mapping->identity;
    } else if (mapping->start && (mapping->path[0] == '[' || mapping->path[0] == '/')) {
        struct module module = {mapping->start, mapping->start + mapping->size,
                                module_name(kernel->names, mapping->path)};
        size_t at = vec_count_up_to(&kernel->mapped, module.start);
        vec_insert(&kernel->mapped, at, module);
    }
}

bool kernel_owns(const struct kernel *kernel, uint64_t address)
{
    uint64_t start = kernel->anchor_address;
    bool is_32_bit = start >= LEAST_32_BIT_START && start <= UINT32_MAX;
    return is_32_bit ? address >= start : address > INT64_MAX;
}

/** A kallsyms list or an ELF file, and how to find a symbol's address in it. */
struct symbol_source {
    const void *symbols;
    uint64_t (*address_of)(const void *symbols, const char *name);
};

static uint64_t address_in_kallsyms(const void *kallsyms, const char *name)
{
    return kallsyms_address(kallsyms, name);
}

static uint64_t address_in_elf(const void *file, const char *name)
{
    return elf_symbol_value(file, name);
}

/* False for another kernel's symbols: a kernel moves by whole pages, and keeps its length. */
static bool find_bias(const struct kernel *kernel, struct symbol_source source, uint64_t *bias)
{
    uint64_t anchor = source.address_of(source.symbols, kernel->anchor);
    *bias = kernel->anchor_address - anchor;
    bool has_label = false, has_same_length = false;
    for (size_t i = 0; kernel->end_label && i < COUNT_OF(end_labels); i++) {
        uint64_t label = source.address_of(source.symbols, end_labels[i]);
        has_label |= label != 0;
        has_same_length |= label + *bias == kernel->end_label;
    }
    return anchor && *bias % LEAST_PAGE_BYTES == 0 && (has_same_length || !has_label);
}

static bool is_running_kernel(const struct kernel *kernel)
{
    struct file_identity running = running_kernel_identity();
    return kernel->identity.kind == IDENTITY_BUILD_ID &&
           identity_equal(&running, &kernel->identity);
}

/* Takes over the file. Why it cannot be used, or NULL. */
static const char *load_vmlinux(struct kernel *kernel, struct elf_file *taken)
{
    OWNED(elf_file) *file = taken;
    if (!file)
        return "is not an ELF file; a vmlinuz must be unpacked";
    if (kernel->identity.kind != IDENTITY_NONE && !elf_file_is(file, &kernel->identity))
        return "is not the recorded kernel: its build id differs";
    if (!kernel->anchor_address)
        return "cannot be placed, as the recording lacks the kernel's address";
    if (!find_bias(kernel, (struct symbol_source){file, address_in_elf}, &kernel->vmlinux_bias))
        return "has no symbols, or is not the recorded kernel";
    archive_add(kernel->search->copy, MEMBER_VMLINUX, "", file->contents);
    kernel->vmlinux =
        binary_new(TAKE(file), KERNEL_NAME, &kernel->identity, kernel->search, kernel->names);
    return kernel->vmlinux ? NULL : "has nothing to load";
}

/* Modules move apart from the kernel. One counts if its code starts where the recording has it. */
static bool is_module_in_place(const struct kernel *kernel, const char *name, uint64_t first_code)
{
    VEC_FOR(module, &kernel->mapped) {
        if (module->name == name && LEAST_PAGE_DOWN(module->start) == LEAST_PAGE_DOWN(first_code))
            return true;
    }
    return false;
}

static void add_symbol(struct kernel *kernel, const struct kallsyms_entry *entry, uint64_t start,
                       const char *owner)
{
    struct symbol_list *list = entry->is_data ? &kernel->variables : &kernel->functions;
    vec_push(&list->all, (struct symbol){.start = start,
                                         .size = entry->size,
                                         .raw_name = entry->name,
                                         .binding = entry->is_local ? STB_LOCAL : STB_GLOBAL,
                                         .is_data = entry->is_data});
    if (!kernel->owners.count || vec_last(&kernel->owners)->name != owner)
        vec_push(&kernel->owners, (struct module){start, start, owner});
    vec_last(&kernel->owners)->end = start + entry->size;
}

static void add_symbols(struct kernel *kernel, uint64_t bias, bool is_same_boot)
{
    struct verdict {
        const char *key;
        bool is_in_place;
    };
    SCOPED(table) verdicts = TABLE_OF(struct verdict);
    VEC_FOR(entry, &kernel->kallsyms.entries) {
        bool is_first = false;
        const char *module = entry->is_data ? NULL : names_intern(kernel->names, entry->module);
        struct verdict *verdict = module ? table_insert(&verdicts, &module, &is_first) : NULL;
        if (is_first)
            verdict->is_in_place = is_module_in_place(kernel, module, entry->start);
    }
    VEC_FOR(entry, &kernel->kallsyms.entries) {
        const char *module = names_intern(kernel->names, entry->module);
        const struct verdict *verdict = module ? table_find(&verdicts, &module) : NULL;
        if (entry->size && !module)
            add_symbol(kernel, entry, entry->start + bias, kernel->name);
        else if (entry->size && (is_same_boot || (verdict && verdict->is_in_place)))
            add_symbol(kernel, entry, entry->start, module);
    }
    symbol_list_finish(&kernel->functions);
    symbol_list_finish(&kernel->variables);
    vec_sort_by_key(&kernel->owners);
}

/** What is known of a kallsyms file before it is read. */
enum provenance {
    FROM_SAME_BOOT,
    FROM_SAME_KERNEL,
    FROM_ANY_KERNEL, /* `perf inject` caches the running kernel's under the recorded one's id */
};

/* In an archive, a list that was checked once needs no more than its bias. */
static const char *member_of(enum provenance from)
{
    return from == FROM_SAME_BOOT ? "boot" : "kernel";
}

/* Why the text cannot be used, or NULL. */
static const char *use_kallsyms(struct kernel *kernel, const struct buffer *text, const char *name,
                                enum provenance from)
{
    bool is_same_boot = from == FROM_SAME_BOOT;
    struct kallsyms *kallsyms = &kernel->kallsyms;
    kallsyms_clear(kallsyms);
    buffer_append(&kallsyms->text, text->bytes, text->size);
    kallsyms_parse(kallsyms);
    if (!kallsyms->entries.count)
        return "has no addresses; copy " RUNNING_KALLSYMS " as root";
    if (kallsyms->is_cut_short)
        warning("%s is cut short at byte %zu, so some of the kernel's samples have no names", name,
                text->size);
    uint64_t bias = 0;
    if (!is_same_boot &&
        !find_bias(kernel, (struct symbol_source){kallsyms, address_in_kallsyms}, &bias))
        return "is not the recorded kernel's";
    if (from == FROM_ANY_KERNEL && bias && !kernel->end_label)
        return "cannot be checked";
    add_symbols(kernel, bias, is_same_boot);
    archive_add(kernel->search->copy, MEMBER_KALLSYMS, member_of(from),
                (struct span){text->bytes, text->size});
    return NULL;
}

static const char *load_kallsyms(struct kernel *kernel, const char *path, enum provenance from)
{
    SCOPED(buffer) text = {0};
    return path && file_read_all(path, &text) ? use_kallsyms(kernel, &text, path, from)
                                              : "cannot be read";
}

static bool load_archived_kallsyms(struct kernel *kernel, enum provenance from)
{
    SCOPED(buffer) text = {0};
    return (from == FROM_SAME_BOOT || kernel->anchor) &&
           archive_read(kernel->search->archive, MEMBER_KALLSYMS, member_of(from), &text) &&
           !use_kallsyms(kernel, &text, "the archive's kallsyms", from);
}

static void add_recorded_file(struct kernel *kernel, const struct recorded_file *file,
                              uint64_t bias)
{
    VEC_FOR(symbol, &file->symbols) {
        const struct module *module = vec_range_at(&kernel->mapped, symbol->start + bias);
        struct kallsyms_entry entry = {.size = symbol->end - symbol->start,
                                       .name = symbol->raw_name};
        add_symbol(kernel, &entry, symbol->start + bias, module ? module->name : kernel->name);
    }
}

static const struct module *module_of_file(struct kernel *kernel, const struct recorded_file *file)
{
    const char *name = module_name(kernel->names, file->path);
    VEC_FOR(module, &kernel->mapped) {
        if (module->name == name)
            return module;
    }
    return NULL;
}

static bool load_recorded(struct kernel *kernel)
{
    const struct recorded_symbols *recorded = kernel->recorded;
    if (!recorded)
        return false;
    if (recorded->kallsyms.size &&
        !use_kallsyms(kernel, &recorded->kallsyms, "the recording's kallsyms", FROM_SAME_BOOT))
        return true;
    TABLE_FOR(const struct recorded_file, file, &recorded->files) {
        const struct module *module =
            file->kind == RECORDED_MODULE ? module_of_file(kernel, file) : NULL;
        if (module || file->kind == RECORDED_KERNEL)
            add_recorded_file(kernel, file,
                              module ? recorded_file_bias(file, module->start, 0, 0) : 0);
    }
    symbol_list_finish(&kernel->functions);
    vec_sort_by_key(&kernel->owners);
    return kernel->functions.all.count;
}

static bool find_kallsyms(struct kernel *kernel)
{
    if (load_recorded(kernel))
        return true;
    if (load_archived_kallsyms(kernel, FROM_SAME_BOOT) ||
        load_archived_kallsyms(kernel, FROM_SAME_KERNEL))
        return true;
    OWNED_MEMORY char *saved =
        store_path(kernel->search->store, &kernel->saved_kallsyms, STORE_BINARY);
    if (!load_kallsyms(kernel, saved, FROM_SAME_BOOT))
        return true;
    if (kernel->identity.kind != IDENTITY_BUILD_ID || !kernel->anchor_address)
        return false;
    if (is_running_kernel(kernel) && !load_kallsyms(kernel, RUNNING_KALLSYMS, FROM_SAME_KERNEL))
        return true;
    /* perf writes its copy once for each kernel, so that too may be another boot's. */
    for (size_t place = 0; place < PERF_CACHE_PLACES; place++) {
        OWNED_MEMORY char *cached =
            perf_cache_path(place, kernel->search->symfs, &kernel->identity, "kallsyms");
        if (!load_kallsyms(kernel, cached, FROM_ANY_KERNEL))
            return true;
    }
    return false;
}

/* Why the file cannot be used, or NULL. */
static const char *load_given_kallsyms(struct kernel *kernel, const char *path)
{
    if (strcmp(path, RUNNING_KALLSYMS) == 0 && kernel->identity.kind != IDENTITY_NONE &&
        !is_running_kernel(kernel))
        return "is not the recorded kernel's";
    /* With no address to check it against, whoever gives the file vouches for it. */
    if (!kernel->anchor_address)
        return load_kallsyms(kernel, path, FROM_SAME_BOOT);
    const char *fault = load_kallsyms(kernel, path, FROM_SAME_KERNEL);
    if (!fault && !kernel->end_label &&
        kallsyms_address(&kernel->kallsyms, kernel->anchor) != kernel->anchor_address)
        warning("--kallsyms %s is from another boot, and the recording says too little to check "
                "that it is the same kernel's",
                path);
    return fault;
}

static void load(struct kernel *kernel)
{
    if (kernel->is_loaded)
        return;
    kernel->is_loaded = true;
    const struct kernel_files *files = &kernel->files;
    const char *fault = files->vmlinux ? load_vmlinux(kernel, elf_file_open(files->vmlinux)) : NULL;
    if (fault)
        warning("--vmlinux %s %s", files->vmlinux, fault);
    if (!kernel->vmlinux)
        load_vmlinux(kernel, elf_file_from_archive(kernel->search->archive, MEMBER_VMLINUX, ""));
    fault = files->kallsyms ? load_given_kallsyms(kernel, files->kallsyms) : NULL;
    if (fault)
        warning("--kallsyms %s %s", files->kallsyms, fault);
    if ((!files->kallsyms || fault) && !find_kallsyms(kernel) && !files->kallsyms &&
        !files->vmlinux && !kernel->vmlinux)
        warning("the recorded kernel's symbols are not here, so its samples have no names; give "
                "--kallsyms FILE%s",
                kernel->anchor_address ? " or --vmlinux FILE" : ", from the same boot");
}

struct binary *kernel_binary_at(struct kernel *kernel, uint64_t address, uint64_t *bias)
{
    load(kernel);
    *bias = kernel->vmlinux_bias;
    return kernel->vmlinux && binary_segment_at(kernel->vmlinux, address - *bias) ? kernel->vmlinux
                                                                                  : NULL;
}

bool kernel_has_variables(struct kernel *kernel)
{
    load(kernel);
    return kernel->vmlinux || kernel->variables.all.count;
}

static struct kernel_name name_in(struct kernel *kernel, struct symbol_list *list, uint64_t address)
{
    load(kernel);
    struct symbol *symbol = symbol_list_find(list, address);
    if (!symbol)
        return (struct kernel_name){0};
    const struct module *module = vec_range_at(&kernel->owners, address);
    const char *owner = module ? module->name : kernel->name;
    return (struct kernel_name){owner, symbol_name(symbol, kernel->names),
                                symbol_distinct_name(list, symbol, owner, kernel->names),
                                address - symbol->start};
}

struct kernel_name kernel_function_at(struct kernel *kernel, uint64_t address)
{
    struct kernel_name name = name_in(kernel, &kernel->functions, address);
    if (!name.object) {
        const struct module *module = vec_range_at(&kernel->mapped, address);
        name.object = module ? module->name : kernel->name;
    }
    return name;
}

struct kernel_name kernel_variable_at(struct kernel *kernel, uint64_t address)
{
    return name_in(kernel, &kernel->variables, address);
}
