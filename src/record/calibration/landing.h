/* Finds where this CPU takes a timer's interrupt in code that waits for a load. */
#pragma once

#include <stdbool.h>

/** The most instructions that any core retires together with another. */
#define MOST_SKID 7

struct landing {
    bool is_known;
    bool is_new;   /* it was not kept, but tested for */
    unsigned skid; /* how many instructions past the load may have run too; 0 if not known */
};

/** Unless it is kept, this samples a loop in the calling thread for about 15 ms. */
struct landing landing_find(void);
/** Keeps it in the cache folder, if it is new. */
void landing_keep(struct landing landing);

/** From the number of samples that landed each distance late. The last counts all the others. */
struct landing landing_judge(const unsigned counts[MOST_SKID + 2]);
