/* Load instructions drawn from all over a real program, each with what it reads and who calls it.
 *
 * The program is taken to be loaded at its link-time addresses. */
#pragma once

#include "binary/binary.h"
#include "random.h"

#define HEAP_START UINT64_C(0x7e0000000000)
#define HEAP_BYTES (UINT64_C(64) << 20)
#define STACK_START UINT64_C(0x7ffc00000000)
#define STACK_BYTES (UINT64_C(1) << 20)

#define SITE_ADDRESSES 8
#define SITE_STACKS 2
#define STACK_FRAMES 20

struct load_site {
    uint64_t addresses[SITE_ADDRESSES];
    uint64_t stacks[SITE_STACKS][STACK_FRAMES]; /* each starts with the instruction itself */
};

/** The caller frees the sites. NULL if the program has too few loads, or no calls or globals. */
struct load_site *load_sites_draw(struct binary *program, size_t count, struct random *random);
