#include "preload/redirect.h"

#include "preload/objects.h"
#include "preload/shared/kernel.h"
#include "preload/symbols.h"

#include <sys/mman.h>

struct plan {
    const struct link_map *library;
    struct code_range code; /* the library's */
    const struct redirection *all, *end;
};

/* Leaves it as it is if the kernel refuses. */
static void overwrite(const struct link_map *object, uint64_t *word, uint64_t value)
{
    long page = (long)page_down((uintptr_t)word), size = (long)page_bytes;
    int protection = object_protection_at(object, (uintptr_t)word);
    bool is_protected = !(protection & PROT_WRITE);
    if (!protection ||
        (is_protected && kernel_call(SYS_mprotect, page, size, protection | PROT_WRITE, 0)))
        return;
    *word = value;
    if (is_protected)
        kernel_call(SYS_mprotect, page, size, protection, 0);
}

/* Aliases have one wrapper, which may be that of either. */
static const struct redirection *redirection_of(const struct plan *plan, uint64_t function)
{
    for (const struct redirection *one = plan->all;
         one < plan->end && code_range_holds(plan->code, function); one++) {
        if ((uintptr_t)*one->next == function)
            return one;
    }
    return NULL;
}

static void rebind(const struct plan *plan, const struct link_map *object, ElfW(Sxword) table_tag,
                   ElfW(Sxword) size_tag)
{
    const ElfW(Rela) *table = symbols_dynamic_address(object, table_tag);
    size_t count = table ? symbols_dynamic_value(object, size_tag) / sizeof *table : 0;
    size_t relative = table_tag == DT_RELA ? symbols_dynamic_value(object, DT_RELACOUNT) : 0;
    for (size_t i = relative; i < count; i++) {
        uint64_t *slot = (uint64_t *)(object->l_addr + table[i].r_offset);
        if (!host_relocation_binds_symbol(ELF64_R_TYPE(table[i].r_info)) ||
            (uintptr_t)slot % sizeof *slot)
            continue;
        const struct redirection *one = redirection_of(plan, *slot);
        if (one)
            overwrite(object, slot, (uintptr_t)one->wrapper);
    }
}

/* Bound lazily, a call from the library to itself would be reported a second time. */
static void bind_own_calls(const struct plan *plan)
{
    const struct link_map *library = plan->library;
    const ElfW(Rela) *table = symbols_dynamic_address(library, DT_JMPREL);
    const ElfW(Sym) *symbols = symbols_dynamic_address(library, DT_SYMTAB);
    const char *names = symbols_dynamic_address(library, DT_STRTAB);
    size_t count = table ? symbols_dynamic_value(library, DT_PLTRELSZ) / sizeof *table : 0;
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        uint64_t function = library->l_addr + symbol->st_value;
        uint64_t *slot = (uint64_t *)(library->l_addr + table[i].r_offset);
        if (host_relocation_binds_symbol(ELF64_R_TYPE(table[i].r_info)) && *slot != function &&
            redirection_of(plan, function) &&
            (uintptr_t)symbol_anywhere(names + symbol->st_name) == function)
            overwrite(library, slot, function);
    }
}

void redirect_library(const struct link_map *library, const struct redirection *all, size_t count)
{
    struct plan plan = {library, object_around((uintptr_t)library->l_ld).range, all, all + count};
    for (const struct redirection *one = all; one < plan.end; one++) {
        const ElfW(Sym) *symbol = symbol_of_function(library, one->name);
        if (symbol && !*one->next)
            *one->next = (void *)(library->l_addr + symbol->st_value);
    }
    bind_own_calls(&plan);
    for (const struct redirection *one = all; one < plan.end; one++) {
        ElfW(Sym) *symbol = symbol_of_function(library, one->name);
        if (symbol && (uintptr_t)*one->next == library->l_addr + symbol->st_value)
            overwrite(library, &symbol->st_value, (uintptr_t)one->wrapper - library->l_addr);
    }
    for (const struct link_map *object = symbols_first_object(); object; object = object->l_next) {
        if (object == library || object->l_ld == _DYNAMIC)
            continue;
        rebind(&plan, object, DT_RELA, DT_RELASZ);
        rebind(&plan, object, DT_JMPREL, DT_PLTRELSZ);
    }
}
