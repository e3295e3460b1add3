/* Finds where this CPU takes a timer's interrupt in code that waits for a load. */
#pragma once

#include <stdbool.h>

/** The most instructions that any core retires together with another. */
#define MOST_SKID 7
/* Where a sample of the loop can land: up to that late, or else at one of these. */
enum {
    LANDED_ELSEWHERE = MOST_SKID + 1,
    LANDED_ON_LOAD,
    LANDING_PLACES,
};

struct landing {
    bool is_known;
    bool is_new; /* it was not kept, but tested for */
    /* How many instructions past the load may have run too; 0 if not known. -1 if the CPU gives up
     * the load for the interrupt, and runs it again afterwards. */
    int skid;
};

/** Unless it is kept, this samples a loop in the calling thread for about 15 ms. */
struct landing landing_find(void);
/** Keeps it in the cache folder, if it is new. */
void landing_keep(struct landing landing);

/** From the number of samples that landed at each place. */
struct landing landing_judge(const unsigned counts[LANDING_PLACES]);
