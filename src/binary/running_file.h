/* The file behind a mapping of a process that may still run.
 *
 * The recorder gets to it some time after it was mapped. Where the kernel gave no build id, only
 * the file's times show whether it still has the bytes that ran. */
#pragma once

#include "base/file_times.h"
#include "binary/elf_file.h"
#include "binary/held_files.h"

/** The ways to the file of one mmap record. */
struct running_mapping {
    const struct record *record; /* borrowed */
    int held_fd, root_fd;        /* or -1 */
    char *root;                  /* the path of the process's root directory; "" if it is gone */
};

/** Takes what was held for the record. */
struct running_mapping running_mapping_open(const struct record *record, struct held_files *held);
void running_mapping_clear(struct running_mapping *mapping);
/** A number that changes when the file at its path does; 0 if there is none, or if `opened` is
 *  given and is no longer that file. */
uint64_t running_mapping_version(const struct running_mapping *mapping,
                                 const struct elf_file *opened);

struct running_file {
    int fd; /* -1 if it is gone */
    struct file_times times;
    bool is_mapped;  /* the process still has the mapping */
    bool is_program; /* and runs it, so the kernel lets nobody write to it */
};

/** For a mapping with an identity: the file that has it, by the process's own view first. */
struct elf_file *running_file_identified(const struct running_mapping *mapping);

/** For a mapping with none. */
struct running_file running_file_open(const struct running_mapping *mapping);
void running_file_clear(struct running_file *file);
/** Whether it has, at this moment, the bytes that it had at `mapped_ns`. */
bool running_file_is_intact(const struct running_file *file, uint64_t mapped_ns);
/** A number that any later write to the file changes; 0 if it is too fresh for that. */
uint64_t running_file_version(const struct running_file *file);
