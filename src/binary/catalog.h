/* The binaries of one recording, each found, verified and opened once. */
#pragma once

#include "binary/held_files.h"
#include "binary/jit_names.h"
#include "binary/kernel.h"
#include "binary/locate.h"

struct catalog_options {
    const char *symfs;          /* or NULL; borrowed */
    bool is_live;               /* the processes are running now */
    bool keeps_binaries;        /* in the store */
    bool is_from_memprof;       /* the recording, which then had its say on the store */
    struct file_times recorded; /* of the recording's file, or zero */
    struct held_files *held;    /* for processes that are running, or NULL; borrowed */
    struct kernel_files kernel_files;
    const struct archive *archive; /* as in struct search_paths */
    struct archive_writer *copy;
    const struct jit_maps *jit_maps;        /* that the recording keeps, or NULL; borrowed */
    const struct recorded_symbols *symbols; /* likewise */
};

/** A file that was mapped as a program or library. */
struct catalog_entry {
    struct binary *binary;         /* NULL if it is missing */
    const char *path;              /* interned */
    struct file_identity identity; /* as recorded, or else as found */
    enum likeness likeness;        /* of the file at its path */
    struct catalog *catalog;
    bool has_warned;
};

struct catalog;

/** Borrows the names. */
struct catalog *catalog_new(const struct catalog_options *options, struct names *names);
void catalog_free(struct catalog *catalog);
DEFINE_OWNED(catalog)

/** The entry for the file behind an mmap record, valid as long as the catalog. */
struct catalog_entry *catalog_find(struct catalog *catalog, const struct record *record)
    __attribute__((returns_nonnull));
/** The entries in the order in which their files were first mapped; NULL after the last. */
struct catalog_entry *catalog_entry_at(struct catalog *catalog, size_t index);
const struct catalog_options *catalog_options(const struct catalog *catalog);
/** Valid as long as the catalog. */
struct kernel *catalog_kernel(struct catalog *catalog) __attribute__((returns_nonnull));
/** Likewise. */
struct jit_names *catalog_jit_names(struct catalog *catalog) __attribute__((returns_nonnull));
/** Likewise. */
struct store *catalog_store(struct catalog *catalog) __attribute__((returns_nonnull));
/** Says, once, that samples needed this missing binary. */
void catalog_entry_warn(struct catalog_entry *entry);
/** A list for the binaries of the process whose sample is being named, which lasts as long as they
 *  do. */
struct binary_list *catalog_loaded_binaries(struct catalog *catalog);
