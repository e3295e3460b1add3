/* What the code says about samples taken at one pc: which instructions can have run just before,
 * and how to work out their addresses. */
#pragma once

#include "flow/code_cache.h"
#include "flow/slice.h"

/** What an instruction does to memory, wherever that is. */
struct access_shape {
    uint16_t width;
    uint8_t op;
    bool is_in_frame;
};

/** An access, ready to be solved against the registers at the site. */
struct planned_access {
    const struct memory_operand *operand;
    struct access_shape shape;
    struct slice slice;
    bool ends_string; /* the registers are from after a repeated instruction's last element */
};

/** What the flags must look like after a stretch of code that leaves them alone. */
struct flag_clues {
    struct {
        const struct instruction *branch;
        bool is_taken;
    } branches[3];
    unsigned branch_count;
    const struct instruction *setter; /* NULL if its flags cannot be worked out */
    uint64_t stale;                   /* registers written since the setter */
};

/** One way that control can arrive. */
struct predecessor {
    /* The last instruction, or what it fused with. NULL after a jump or from another function. */
    const struct instruction *charged;
    bool is_taken; /* by a jump */
    unsigned access_count;
    struct planned_access accesses[MAX_ACCESSES];

    /* To tell it from the site's other predecessors. */
    bool closes_loop;
    struct flag_clues flags;
    struct slice path;
};

struct site {
    const struct instruction *next; /* at the pc; NULL if the code cannot be read */
    uint8_t length;                 /* of `next` */
    /* Set if `next` makes one access, whose address only registers can tell. A sample that has no
     * usable ones then needs nothing else of the site, and is spared the cache misses. */
    struct access_shape register_based;
    const struct arch *arch;
    VEC(struct predecessor) predecessors;
};

struct site_cache;

struct site_cache *site_cache_new(void);
void site_cache_free(struct site_cache *cache);
/** The functions that it has decoded, for others to share. */
struct code_cache *site_cache_code(struct site_cache *cache);

/* Addresses are link-time addresses. The site is valid until the next call. */

/** For an interrupt, which arrives between instructions. */
const struct site *site_after_interrupt(struct site_cache *cache, struct binary *binary,
                                        uint64_t pc) __attribute__((returns_nonnull));
/** For a sample that names the accessing instruction: one predecessor, which is charged to it. */
const struct site *site_of_access(struct site_cache *cache, struct binary *binary, uint64_t ip,
                                  enum register_state state) __attribute__((returns_nonnull));
