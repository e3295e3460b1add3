#include "complete/arrival.h"

#include "complete/terms.h"

/* Five-level page tables end a process's memory here. */
#define ADDRESS_BITS 56

static enum verdict check_flags(const struct arch *arch, const struct flag_clues *clues,
                                const struct registers *registers)
{
    for (unsigned i = 0; i < clues->branch_count; i++) {
        if (!arch->branch_fits(clues->branches[i].branch, clues->branches[i].is_taken, registers))
            return VERDICT_REFUTED;
    }
    return clues->setter ? arch->flags_fit(clues->setter, clues->stale, registers) : VERDICT_OPEN;
}

/* This rules nothing out: a prefetch or a masked access may go anywhere. */
static bool has_wild_address(const struct arrival *arrival, const struct evidence *evidence)
{
    const struct slice *slice = &arrival->accesses[0].slice;
    struct solution solution;
    if (!arrival->access_count || !slice_solve(slice, evidence, &solution))
        return false;
    uint64_t address = solution.values[slice->address];
    return address < LOWEST_ADDRESS || address >> ADDRESS_BITS;
}

/* Values that fit seldom do so by chance. Failing that, a loop goes round more often than it is
 * entered, and an access takes longer than an instruction that makes none. */
static int likelihood(const struct arrival *arrival, const struct evidence *evidence,
                      enum verdict flags, enum verdict values)
{
    if (has_wild_address(arrival, evidence))
        return -1;
    return 4 * (flags == VERDICT_SUPPORTED) + 4 * (values == VERDICT_SUPPORTED) +
           5 * arrival->closes_loop + 2 * (arrival->access_count > 0) + !arrival->is_taken;
}

const struct arrival *arrival_choose(const struct site *site, const struct evidence *evidence,
                                     bool *is_certain)
{
    const struct arrival *best = NULL;
    int best_likelihood = 0;
    *is_certain = !site->next->is_repeated;
    VEC_FOR(arrival, &site->arrivals) {
        enum verdict flags = check_flags(site->arch, &arrival->flags, evidence->registers);
        if (flags == VERDICT_REFUTED)
            continue;
        if (site->arrivals.count == 1)
            return arrival;
        enum verdict values = slice_check(&arrival->path, evidence);
        if (values == VERDICT_REFUTED)
            continue;
        *is_certain &= !best;
        int own_likelihood = likelihood(arrival, evidence, flags, values);
        if (!best || own_likelihood > best_likelihood) {
            best = arrival;
            best_likelihood = own_likelihood;
        }
    }
    return best;
}
