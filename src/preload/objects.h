/* Finds the program or library that holds an address. It takes no lock, so that it cannot deadlock
 * with the loader, in a signal handler or after a fork. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct code_range {
    uint64_t start, size;
};

static inline bool code_range_holds(struct code_range range, uint64_t address)
{
    return address - range.start < range.size;
}

/** The kernel's, once objects_start() has run. */
extern uint64_t page_bytes;

static inline uint64_t page_down(uint64_t address)
{
    return address & -page_bytes;
}

static inline uint64_t page_up(uint64_t address)
{
    return page_down(address + page_bytes - 1);
}

struct loaded_object {
    struct code_range range;  /* of a program with gaps, it may be just the address's segment */
    uint64_t eh_frame_header; /* 0 if it has none */
};

/** Call it once, at the start. False if the C library is not glibc 2.17 or later. */
bool objects_start(void);
bool program_holds(uint64_t address);
/** All zeros if there is none. */
struct loaded_object object_around(uint64_t address);
/** What the loader left an address of the object with, as for mprotect; 0 if that is not known. It
 *  is for the start, when nothing can be unloaded. */
int object_protection_at(const struct link_map *object, uint64_t address);
