/* The file behind a mapping of a process that may still run.
 *
 * The recorder gets to it some time after it was mapped. Where the kernel gave no build id, only
 * the file's times show whether it still has the bytes that ran. */
#pragma once

#include "base/file_times.h"
#include "binary/elf_file.h"
#include "sample/record.h"

struct running_file {
    int fd; /* -1 if it is gone */
    struct file_times times;
    bool is_mapped;  /* the process still has the mapping */
    bool is_program; /* and runs it, so the kernel lets nobody write to it */
};

/** For a mapping with an identity: the file that has it, by the process's own view first. */
struct elf_file *running_file_identified(uint32_t pid, const struct mmap_record *mapping);

/** For a mapping with none. */
struct running_file running_file_open(uint32_t pid, const struct mmap_record *mapping);
void running_file_clear(struct running_file *file);
/** Whether it has, at this moment, the bytes that it had at `mapped_ns`. */
bool running_file_is_intact(const struct running_file *file, uint64_t mapped_ns);
/** A number that any later write to the file changes; 0 if it is too fresh for that. */
uint64_t running_file_version(const struct running_file *file);
