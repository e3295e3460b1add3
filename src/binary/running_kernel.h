/* Synthesizes MMAP records for the running kernel and its modules, and stores its symbols. */
#pragma once

#include "binary/store.h"
#include "sample/record.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"
/** The path in an empty kernel mapping whose content hash is that of the saved symbol list. */
#define SAVED_KALLSYMS_PATH "kallsyms"

/** Its build id; of kind IDENTITY_NONE if it does not tell. */
struct file_identity running_kernel_identity(void);
/** Gives the sink the mappings of the kernel and its modules, as perf describes them, and keeps its
 *  symbols in the store, which may be NULL. */
struct error *running_kernel_describe(struct store *store, uint64_t time, struct record_sink sink)
    MUST_CHECK;
