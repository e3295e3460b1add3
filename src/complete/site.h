/* What the code says about samples taken at one pc: which instructions can have run just before,
 * and how to work out their addresses. */
#pragma once

#include "arch/code_cache.h"
#include "arch/slice.h"

/** An access, ready to be solved against the registers at the site. */
struct planned_access {
    const struct memory_operand *operand;
    struct slice slice;
    bool is_in_frame;
};

/** One way that control can arrive. */
struct arrival {
    const struct instruction *last;    /* NULL if control came from another function */
    const struct instruction *before;  /* the one that always precedes `last`, or NULL */
    const struct instruction *charged; /* whose accesses these are: `last`, or what it fused with */
    bool is_taken;                     /* `last` jumped here */
    bool is_loop;                      /* it jumped backward */
    unsigned access_count;
    struct planned_access accesses[2];
};

struct site {
    const struct arch *arch;
    const struct instruction *next; /* at the pc; NULL if the code cannot be read */
    VEC(struct arrival) arrivals;
};

struct site_cache;

struct site_cache *site_cache_new(void);
void site_cache_free(struct site_cache *cache);

/* Addresses are link-time addresses. The site is valid until the next call. */

/** For an interrupt, which arrives between instructions. */
const struct site *site_after_interrupt(struct site_cache *cache, struct binary *binary,
                                        uint64_t pc) __attribute__((returns_nonnull));
/** For a sample that names the accessing instruction: one arrival, which is charged to it. */
const struct site *site_of_access(struct site_cache *cache, struct binary *binary, uint64_t ip,
                                  enum register_state state) __attribute__((returns_nonnull));
