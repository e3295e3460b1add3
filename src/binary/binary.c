#include "binary/binary.h"

#include "base/error.h"
#include "base/text.h"
#include "binary/fortran_names.h"

#include <ctype.h>
#include <xxhash.h>

enum part {
    PART_DEBUG_FILE,
    PART_DEBUG_INFO,
    PART_SYMBOLS,
    PART_RELOCATIONS,
    PART_FRAMES,
    PART_SECTIONS,
    PART_EH_FRAME,
    PART_DEBUG_FRAME,
    PART_HAS_DWARF,
    PART_GO_TABLE,
    PART_COUNT,
};

_Static_assert(PART_COUNT == BINARY_PARTS, "each part has a flag");

struct known_export {
    XXH128_hash_t key; /* of the name */
    bool exists;
    uint64_t value;
};

/* True the first time it is asked. */
static bool needs_loading(struct binary *binary, enum part part)
{
    if (binary->is_loaded[part])
        return false;
    binary->is_loaded[part] = true;
    return true;
}

/* The block lies as near the thread pointer as its alignment allows. */
static int64_t tls_offset_of(const struct arch *arch, const GElf_Phdr *tls)
{
    uint64_t mask = MAX(tls->p_align, 1) - 1;
    if (arch->tls_variant == TLS_VARIANT_I)
        return (int64_t)(arch->tcb_bytes + ((tls->p_vaddr - arch->tcb_bytes) & mask));
    return (int64_t) - (tls->p_memsz + (-(tls->p_vaddr + tls->p_memsz) & mask));
}

static void add_program_header(struct binary *binary, const GElf_Phdr *header)
{
    uint64_t start = header->p_vaddr, end = start + header->p_memsz;
    if (header->p_type == PT_LOAD && start < end) {
        binary->extent.start = binary->segments.count ? MIN(binary->extent.start, start) : start;
        binary->extent.end = MAX(binary->extent.end, end);
        vec_push(&binary->segments, (struct segment){start, header->p_memsz, header->p_offset,
                                                     header->p_filesz, header->p_flags});
    } else if (header->p_type == PT_GNU_RELRO) {
        binary->relro = (struct range){start, end};
    } else if (header->p_type == PT_TLS) {
        binary->tls_size = header->p_memsz;
        binary->tls_offset = binary->arch ? tls_offset_of(binary->arch, header) : 0;
    }
}

/* libc has an interpreter too, and a static PIE has none. Old linkers do not flag a PIE. */
static bool is_library(const struct elf_file *file)
{
    bool has_interpreter = false, has_soname = false, is_pie = false;
    Elf_Data *dynamic = NULL;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        has_interpreter |= header.p_type == PT_INTERP;
        if (header.p_type == PT_DYNAMIC)
            dynamic = elf_getdata_rawchunk(file->elf, (int64_t)header.p_offset, header.p_filesz,
                                           ELF_T_DYN);
    }
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
        has_soname |= entry.d_tag == DT_SONAME;
        is_pie |= entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE;
    }
    return file->header.e_type == ET_DYN && dynamic && !is_pie && (has_soname || !has_interpreter);
}

struct binary *binary_new(struct elf_file *file, const char *path,
                          const struct file_identity *identity, const struct search_paths *search,
                          struct names *names)
{
    OWNED(binary) *binary = NEW(struct binary);
    *binary = (struct binary){.path = names_intern(names, path),
                              .name = names_intern(names, path_base_name(path)),
                              .identity = *identity,
                              .file = file,
                              .arch = arch_of_elf_machine(file->header.e_machine),
                              .is_library = is_library(file),
                              .names = names,
                              .search = search,
                              .folds = folds_make(),
                              .exports = TABLE_OF(struct known_export)};
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
        add_program_header(binary, &header);
    return binary->segments.count ? TAKE(binary) : NULL;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    debug_info_free(binary->debug_info);
    elf_symbols_clear(&binary->symbols);
    folds_clear(&binary->folds);
    go_table_free(binary->go_table);
    relocations_clear(&binary->relocations);
    fde_index_clear(&binary->frames);
    frame_rules_clear(&binary->eh_frame);
    frame_rules_clear(&binary->debug_frame);
    table_clear(&binary->exports);
    vec_clear(&binary->sections);
    vec_clear(&binary->segments);
    elf_file_free(binary->debug_file);
    elf_file_free(binary->file);
    free(binary);
}

const struct segment *binary_segment_at(const struct binary *binary, uint64_t address)
{
    VEC_FOR(segment, &binary->segments) {
        if (address - segment->address < segment->memory_size)
            return segment;
    }
    return NULL;
}

struct span binary_bytes_at(const struct binary *binary, uint64_t address)
{
    const struct segment *segment = binary_segment_at(binary, address);
    if (!segment || address - segment->address >= segment->file_size)
        return (struct span){0};
    uint64_t skipped = address - segment->address;
    struct cursor in = cursor_over(binary->file->contents, false);
    cursor_span(&in, segment->file_offset + skipped);
    return cursor_span(&in, MIN(in.left, segment->file_size - skipped));
}

bool binary_is_read_only(const struct binary *binary, uint64_t address)
{
    const struct segment *segment = binary_segment_at(binary, address);
    return segment && (!(segment->flags & PF_W) ||
                       (address >= binary->relro.start && address < binary->relro.end));
}

const char *binary_section_at(struct binary *binary, uint64_t address)
{
    if (needs_loading(binary, PART_SECTIONS)) {
        GElf_Shdr header;
        for (Elf_Scn *at = NULL; (at = elf_file_next_section(binary->file, at, &header));) {
            const char *name = elf_file_section_name(binary->file, &header);
            if (header.sh_flags & SHF_ALLOC && !(header.sh_flags & SHF_TLS) && name[0])
                vec_push(&binary->sections,
                         (struct section_range){header.sh_addr, header.sh_addr + header.sh_size,
                                                names_intern(binary->names, name)});
        }
    }
    VEC_FOR(section, &binary->sections) {
        if (address >= section->start && address < section->end)
            return section->name;
    }
    return NULL;
}

static const struct elf_file *debug_file_of(struct binary *binary)
{
    if (needs_loading(binary, PART_DEBUG_FILE) && !elf_file_has_dwarf(binary->file))
        binary->debug_file =
            debug_file_find(binary->file, binary->path, &binary->identity, binary->search);
    return binary->debug_file;
}

static struct span bytes_for_go(void *binary, uint64_t address)
{
    return binary_bytes_at(binary, address);
}

static uint64_t pointer_for_go(void *binary, uint64_t address)
{
    const struct relocation *relocation = relocations_at(binary_relocations(binary), address);
    if (relocation)
        return relocation->symbol ? 0 : relocation->addend;
    struct cursor in = cursor_over(binary_bytes_at(binary, address), false);
    return cursor_u64(&in);
}

/* The table's own section has several names, and an external linker may merge it with others. */
struct go_table *binary_go_table(struct binary *binary)
{
    if (!needs_loading(binary, PART_GO_TABLE))
        return binary->go_table;
    GElf_Shdr data;
    if (elf_file_section(binary->file, ".go.module", &data) ||
        elf_file_section(binary->file, ".noptrdata", &data))
        binary->go_table = go_table_find((struct go_memory){binary, bytes_for_go, pointer_for_go},
                                         data.sh_addr, data.sh_addr + data.sh_size);
    if (binary->go_table && binary->arch)
        binary->go_arch = arch_for_go(binary->arch, go_table_has_register_abi(binary->go_table));
    return binary->go_table;
}

const struct go_function *binary_go_function(struct binary *binary, uint64_t address)
{
    return go_table_function_at(binary_go_table(binary), address);
}

unsigned binary_go_traits(struct binary *binary, uint64_t address)
{
    const struct go_function *function = binary_go_function(binary, address);
    return function ? function->traits : 0;
}

const struct arch *binary_arch_at(struct binary *binary, uint64_t address)
{
    return binary->arch && binary_go_function(binary, address) ? &binary->go_arch : binary->arch;
}

static void add_go_functions(struct symbol_list *functions, const struct go_table *table)
{
    const struct go_function *function;
    for (size_t i = 0; table && (function = go_table_function(table, i)); i++)
        vec_push(&functions->all, (struct symbol){function->start, function->end - function->start,
                                                  function->name, .binding = STB_GLOBAL});
}

struct elf_symbols *binary_symbols(struct binary *binary)
{
    if (!needs_loading(binary, PART_SYMBOLS))
        return &binary->symbols;
    const struct elf_file *debug = debug_file_of(binary);
    if (!elf_file_has_symtab(binary->file) && !(debug && elf_file_has_symtab(debug)))
        add_go_functions(&binary->symbols.functions, binary_go_table(binary));
    elf_symbols_load(&binary->symbols, binary->file, debug, binary->arch,
                     binary_relocations(binary), binary->names);
    return &binary->symbols;
}

struct symbol *binary_function_symbol(struct binary *binary, uint64_t address)
{
    return symbol_list_find(&binary_symbols(binary)->functions, address);
}

/* "solve_", "MAIN__._omp_fn.0" or, for an internal procedure, "solve.2". C may have such names too,
 * so only DWARF can tell. */
static const char *fortran_procedure_name(struct binary *binary, const struct symbol *symbol)
{
    const char *raw = symbol->raw_name;
    size_t length = strcspn(raw, ".");
    bool is_main = text_starts_with(raw, "MAIN__") || strcmp(raw, "_QQmain") == 0;
    if (!is_main && !(length && raw[length - 1] == '_') &&
        !(raw[length] && isdigit((unsigned char)raw[length + 1])))
        return NULL;
    const struct dwarfvars_function *function = binary_source_function(binary, symbol->start);
    while (function && function->caller)
        function = function->caller;
    /* Folded code may be described as another procedure's. */
    if (!function || !function->is_fortran || !function->name ||
        (!is_main && strncmp(raw, function->name, length - (raw[length - 1] == '_')) != 0))
        return NULL;
    return names_format(binary->names, "%s%s", function->name,
                        raw + symbol_length_without_clone(raw));
}

const char *binary_function_name(struct binary *binary, struct symbol *symbol)
{
    if (!symbol->name && !fortran_name_parse(symbol->raw_name, &(struct fortran_name){0}))
        symbol->name = fortran_procedure_name(binary, symbol);
    return symbol_name(symbol, binary->names);
}

bool binary_exported_value(struct binary *binary, const char *name, uint64_t *value)
{
    bool is_new = false;
    XXH128_hash_t hash = XXH3_128bits(name, strlen(name));
    struct known_export *known = table_insert(&binary->exports, &hash, &is_new);
    if (is_new)
        known->exists = elf_exported_value(binary->file, name, &known->value);
    if (known->exists)
        *value = known->value;
    return known->exists;
}

const struct relocations *binary_relocations(struct binary *binary)
{
    if (needs_loading(binary, PART_RELOCATIONS))
        relocations_load(&binary->relocations, binary->file, binary->arch);
    return &binary->relocations;
}

static struct elf_file *dwarf_file_of(struct binary *binary)
{
    return debug_file_of(binary) ? binary->debug_file : binary->file;
}

bool binary_has_debug_info(struct binary *binary)
{
    if (needs_loading(binary, PART_HAS_DWARF))
        binary->has_dwarf = elf_file_has_dwarf(dwarf_file_of(binary));
    return binary->has_dwarf;
}

/* Every process loads these. Their DWARF is slow to open, and only their own code uses the types
 * that they hide. */
static bool is_c_library(const struct binary *binary)
{
    static const char *const prefixes[] = {"libc.so", "libm.so", "ld-linux", "ld-musl", "[vdso]"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(binary->name, prefixes[i]))
            return true;
    }
    return false;
}

static struct dwarfvars *other_variables(void *context, size_t index)
{
    const struct binary *binary = context;
    if (!binary->loaded_with || is_c_library(binary))
        return NULL;
    VEC_FOR(other, &binary->loaded_with->all) {
        struct dwarfvars *vars =
            *other == binary || is_c_library(*other) ? NULL : binary_variables(*other);
        if (vars && !index--)
            return vars;
    }
    return NULL;
}

struct debug_info *binary_debug_info(struct binary *binary)
{
    if (!needs_loading(binary, PART_DEBUG_INFO))
        return binary->debug_info;
    if (binary_has_debug_info(binary)) {
        OWNED(error) *error =
            debug_info_open(dwarf_file_of(binary), binary->path, &binary->identity, binary->search,
                            &binary->debug_info);
        if (error)
            warning("cannot read the debug information of %s: %s", binary->path, error->message);
        else
            dwarfvars_look_in_others(debug_info_variables(binary->debug_info), other_variables,
                                     binary);
    }
    return binary->debug_info;
}

struct dwarfvars *binary_variables(struct binary *binary)
{
    struct debug_info *info = binary_debug_info(binary);
    return info ? debug_info_variables(info) : NULL;
}

const struct dwarfvars_function *binary_source_function(struct binary *binary, uint64_t address)
{
    struct dwarfvars *vars = binary ? binary_variables(binary) : NULL;
    return vars ? dwarfvars_function_at(vars, address) : NULL;
}

const char *binary_source_line(struct binary *binary, uint64_t address, unsigned *line)
{
    const struct go_function *function = binary_go_function(binary, address);
    if (function)
        return go_table_line(binary->go_table, function, address, line);
    struct debug_info *info = binary_debug_info(binary);
    return info ? debug_info_source(info, address, line) : NULL;
}

const char *binary_srcline(struct binary *binary, uint64_t address)
{
    unsigned line = 0;
    const char *path = binary_source_line(binary, address, &line);
    return path ? names_format(binary->names, "%s:%u", path_base_name(path), line) : NULL;
}

const struct dwarfvars_function *binary_innermost_call(struct binary *binary, uint64_t address)
{
    const struct go_function *function = binary ? binary_go_function(binary, address) : NULL;
    return function ? go_table_call(binary->go_table, function, address)
                    : binary_source_function(binary, address);
}

static const struct fde *fde_at(struct binary *binary, uint64_t address)
{
    if (needs_loading(binary, PART_FRAMES))
        fde_index_load(&binary->frames, binary->file);
    return fde_index_find(&binary->frames, address);
}

bool binary_function_at(struct binary *binary, uint64_t address, struct range *function)
{
    const struct fde *fde = fde_at(binary, address);
    if (fde) {
        *function = fde->range;
        return true;
    }
    const struct symbol *symbol = binary_function_symbol(binary, address);
    if (symbol)
        *function = (struct range){symbol->start, symbol->start + symbol->size};
    return symbol != NULL;
}

uint64_t binary_fde_address(struct binary *binary, uint64_t pc)
{
    const struct fde *fde = fde_at(binary, pc);
    return fde ? fde->address : 0;
}

const struct frame_rule *binary_frame_rule(struct binary *binary, uint64_t pc)
{
    if (needs_loading(binary, PART_EH_FRAME))
        frame_rules_load_eh_frame(&binary->eh_frame, binary->file);
    const struct frame_rule *rule = frame_rules_at(&binary->eh_frame, pc);
    if (rule)
        return rule;
    if (needs_loading(binary, PART_DEBUG_FRAME))
        frame_rules_load_debug_frame(&binary->debug_frame, dwarf_file_of(binary),
                                     store_for_sections(binary->search, &binary->identity));
    return frame_rules_at(&binary->debug_frame, pc);
}

bool binary_saved_register_at(struct binary *binary, uint64_t pc, int64_t cfa_offset,
                              unsigned *dwarf_register)
{
    const struct frame_rule *rule = binary_frame_rule(binary, pc);
    for (unsigned i = 0; rule && i < rule->saved_count; i++) {
        if ((uint64_t)cfa_offset - (uint64_t)rule->saved[i].cfa_offset < sizeof(uint64_t)) {
            *dwarf_register = rule->saved[i].number;
            return true;
        }
    }
    return false;
}
