/* The memory of one process at one moment: its mappings, loaded binaries and thread stacks.
 *
 * The kernel reports mappings but not unmappings, so a later mapping simply replaces what it
 * covers. Pointers into an address space last until it next changes. */
#pragma once

#include "binary/catalog.h"

enum region_kind {
    REGION_ANONYMOUS,
    REGION_FILE,
    REGION_HEAP,
    REGION_STACK,   /* the main thread's */
    REGION_SPECIAL, /* the kernel's own, such as [vvar] */
};

struct region {
    uint64_t start, end;
    uint64_t origin;      /* where the mapping started before others cut into it */
    uint64_t file_offset; /* at the origin */
    uint32_t protection;
    bool is_shared;       /* other processes may see what is written here */
    uint64_t shared_file; /* then the same for all mappings of one file; 0 if that is not known */
    uint64_t mapped_ns;   /* when it was made, which its growing does not change */
    bool is_hugetlb;      /* false where that is not known */
    bool may_be_go_arena; /* it lies where only Go's runtime would put memory */
    enum region_kind kind;
    const char *path, *name;       /* interned; `name` is what reports show */
    struct catalog_entry *missing; /* the binary that this is part of, if it cannot be found */
};

/** A loaded binary, whole: most of its .bss is an anonymous mapping. */
struct image {
    uint64_t start, end;
    uint64_t bias; /* run-time address minus link-time address */
    struct binary *binary;
    bool is_main;
    bool has_used_holes; /* something else is mapped between its segments */
};

typedef VEC(struct image) image_list;

struct thread_stack {
    uint64_t start, end;
    bool is_confirmed; /* a thread was started after it was mapped */
    uint32_t creator;
};

struct address_space {
    VEC(struct region) regions;
    image_list images;
    /* The kernel leaves the holes between the segments of a program and of its loader unmapped.
     * Where segments are aligned to 64 KB, that is where the vdso goes. */
    image_list images_in_holes;
    VEC(struct thread_stack) stacks;
    bool has_program, has_heap;
    uint64_t program_end;
    uint32_t pid;
    uint64_t started_ns;   /* by fork or exec; 0 if before the recording */
    uint64_t code_version; /* a hash of the mappings of code so far */
    /* A hash of which binaries are loaded, wherever they are. Where it is equal, so is what
     * address_space_definer() finds. */
    uint64_t lookup_scope;
};

void address_space_clear(struct address_space *space);
/** `to` must be empty. */
void address_space_copy(struct address_space *to, const struct address_space *from);
/** Applies an mmap record. Returns the entry of the binary that it maps, or NULL. */
struct catalog_entry *address_space_map(struct address_space *space, const struct record *record,
                                        struct catalog *catalog, struct names *names);
/** Says that a thread has started another. */
void address_space_thread_started(struct address_space *space, uint32_t creator);
/** Says that a thread's frames lie from `sp` up to `top`. This finds the stacks that were mapped
 *  before the recording. */
void address_space_frames_seen(struct address_space *space, uint64_t sp, uint64_t top);

/* Each returns NULL if nothing is at the address. */
const struct region *address_space_region(const struct address_space *space, uint64_t address);
const struct image *address_space_image(const struct address_space *space, uint64_t address);
const struct thread_stack *address_space_stack(const struct address_space *space, uint64_t address);

static inline struct process_id address_space_process(const struct address_space *space)
{
    return (struct process_id){space->pid, space->started_ns};
}

/** That of its binaries, and so of its JIT code too. NULL if it is not known. */
static inline const struct arch *address_space_arch(const struct address_space *space)
{
    return space->images.count ? space->images.items[0].binary->arch : NULL;
}

/** Whether the region is one that Go's runtime takes its heap and its stacks from. */
bool address_space_is_go_arena(const struct address_space *space, const struct region *region);
const struct image *address_space_main_image(const struct address_space *space);
/** The image whose definition of an exported name the loader would bind to, and the symbol's
 *  value there; NULL if there is none or it depends on how libraries were opened. */
const struct image *address_space_definer(const struct address_space *space, const char *name,
                                          uint64_t *value);
