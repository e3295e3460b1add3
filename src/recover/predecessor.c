#include "recover/predecessor.h"

#include "recover/addends.h"

static enum agreement check_flags(const struct arch *arch, const struct flag_clues *clues,
                                  const struct registers *registers)
{
    for (unsigned i = 0; i < clues->branch_count; i++) {
        if (!arch->branch_agrees(clues->branches[i].branch, clues->branches[i].is_taken, registers))
            return AGREEMENT_NO;
    }
    return clues->setter ? arch->flags_agree(clues->setter, clues->stale, registers)
                         : AGREEMENT_UNKNOWN;
}

/* This rules nothing out: a prefetch or a masked access may go anywhere. */
static bool has_wild_address(const struct arch *arch, const struct predecessor *predecessor,
                             const struct evidence *evidence)
{
    const struct slice *slice = &predecessor->accesses[0].slice;
    struct solution solution;
    if (!predecessor->access_count || !slice_solve(slice, evidence, &solution))
        return false;
    uint64_t address = solution.values[slice->address];
    return address < LOWEST_ADDRESS || address >> arch->address_bits;
}

/* Values that fit seldom do so by chance. Failing that, a loop goes round more often than it is
 * entered, and an access takes longer than an instruction that makes none. */
static int likelihood(const struct arch *arch, const struct predecessor *predecessor,
                      const struct evidence *evidence, enum agreement flags, enum agreement values)
{
    if (has_wild_address(arch, predecessor, evidence))
        return -1;
    return 4 * (flags == AGREEMENT_YES) + 4 * (values == AGREEMENT_YES) +
           5 * predecessor->closes_loop + 2 * (predecessor->access_count > 0) +
           !predecessor->is_taken;
}

const struct predecessor *predecessor_choose(const struct site *site,
                                             const struct evidence *evidence, bool *is_certain)
{
    const struct predecessor *best = NULL;
    int best_likelihood = 0;
    *is_certain = !site->next->is_repeated;
    VEC_FOR(predecessor, &site->predecessors) {
        enum agreement flags = check_flags(site->arch, &predecessor->flags, evidence->registers);
        if (flags == AGREEMENT_NO)
            continue;
        if (site->predecessors.count == 1)
            return predecessor;
        enum agreement values = slice_check(&predecessor->path, evidence);
        if (values == AGREEMENT_NO)
            continue;
        *is_certain &= !best;
        int own_likelihood = likelihood(site->arch, predecessor, evidence, flags, values);
        if (!best || own_likelihood > best_likelihood) {
            best = predecessor;
            best_likelihood = own_likelihood;
        }
    }
    return best;
}
