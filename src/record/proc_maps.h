/* A running process's mappings, as /proc lists them, in the form of the kernel's records. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "sample/record.h"

#define ANONYMOUS_PATH "//anon"

struct proc_maps {
    VEC(struct mmap_record) all; /* by address */
    struct buffer text;          /* private: holds the paths */
};

void proc_maps_clear(struct proc_maps *maps);
/** Replaces the contents. They are empty if the thread has ended or belongs to someone else. */
void proc_maps_read(struct proc_maps *maps, uint32_t pid, uint32_t tid);
/** NULL if nothing is mapped at the address. */
const struct mmap_record *proc_maps_find(const struct proc_maps *maps, uint64_t address);
