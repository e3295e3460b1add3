/* The kernel of one recording, and its symbols.
 *
 * KASLR moves the kernel at every boot. A recording has the address of one symbol, and the symbols
 * of a vmlinux or kallsyms file are relocated to match it. They are read when first asked for. */
#pragma once

#include "binary/binary.h"
#include "binary/running_kernel.h"
#include "sample/recorded_symbols.h"

/** Files that the user named, or NULL. Borrowed. */
struct kernel_files {
    const char *kallsyms, *vmlinux;
};

/** Strings are interned, and NULL where they are not known. */
struct kernel_name {
    const char *object;                 /* KERNEL_NAME, or a module's name in brackets */
    const char *symbol, *distinct_name; /* as in symbols.h */
    uint64_t offset;                    /* into the symbol */
};

struct kernel;

/** Borrows `recorded`, which may be NULL, `search` and `names`. */
struct kernel *kernel_new(struct kernel_files files, const struct recorded_symbols *recorded,
                          const struct search_paths *search, struct names *names);
void kernel_free(struct kernel *kernel);

/** Follows a mapping that is the kernel's. */
void kernel_map(struct kernel *kernel, const struct mmap_record *mapping);
/** Whether the address is on the kernel's side of an address space. */
bool kernel_owns(const struct kernel *kernel, uint64_t address);
/** The vmlinux file, if there is one and it holds the address; sets how far it was moved. */
struct binary *kernel_binary_at(struct kernel *kernel, uint64_t address, uint64_t *bias);
/** Whether its variables are known. Many kernels list only their functions. */
bool kernel_has_variables(struct kernel *kernel);
/** From kallsyms, for addresses that no vmlinux holds. */
struct kernel_name kernel_function_at(struct kernel *kernel, uint64_t address);
struct kernel_name kernel_variable_at(struct kernel *kernel, uint64_t address);
