/* The binaries of one recording, each found, verified and opened once. */
#pragma once

#include "binary/binary.h"
#include "sample/event.h"

#include <time.h>

struct catalog_options {
    const char *symfs;        /* or NULL; borrowed */
    bool is_live;             /* the processes are running now */
    bool keeps_binaries;      /* in the store */
    struct timespec recorded; /* when the recording was last written, or zero */
};

/** A file that was mapped as a program or library. */
struct catalog_entry {
    struct binary *binary; /* NULL if it is missing */
    const char *path;      /* interned */
    bool was_replaced;     /* another file is at its path */
    bool has_warned;
};

struct catalog;

/** Borrows the names. */
struct catalog *catalog_new(const struct catalog_options *options, struct names *names);
void catalog_free(struct catalog *catalog);
DEFINE_OWNED(catalog)

/** The entry for the file behind a mapping, valid as long as the catalog. */
struct catalog_entry *catalog_find(struct catalog *catalog, uint32_t pid,
                                   const struct mapping_event *mapping)
    __attribute__((returns_nonnull));
/** Says, once, that samples needed this missing binary. */
void catalog_entry_warn(struct catalog_entry *entry);
