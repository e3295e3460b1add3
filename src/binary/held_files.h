/* Descriptors that keep a file within reach from the moment a process maps it until the recorder
 * has followed that mapping. By then the file may be unlinked, or its container gone.
 *
 * They are held briefly, since they keep a file system busy. Any thread may call. */
#pragma once

#include "sample/record.h"

enum held_kind {
    HELD_FILE,
    HELD_ROOT, /* the root directory of the process that maps it */
};

struct held_files;

struct held_files *held_files_new(void);
void held_files_free(struct held_files *held);
DEFINE_OWNED(held_files)

/** Holds what the thread has open as `fd`, which it is about to map. */
void held_files_add_descriptor(struct held_files *held, uint32_t tid, int fd);
/** For an mmap record that has just come from the kernel: holds the root and the program of a
 *  process in a container or chroot, the first time that it maps this file. It waits for no file
 *  system. For one thread only. */
void held_files_add_container(struct held_files *held, const struct record *record);

/** Hands over an O_PATH descriptor that was held for the mmap record; or -1. `held` may be NULL. */
int held_files_take(struct held_files *held, const struct record *record, enum held_kind kind);
/** Lets go of what no mapping has claimed, now that the records up to about this time are done. */
void held_files_expire(struct held_files *held, uint64_t time_ns);
