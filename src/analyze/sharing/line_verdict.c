/* Uses are weighed, not just noted: a thread that sets up all the counters, or now and then adds
 * them up, does not turn false sharing into true. */
#include "analyze/sharing/line_verdict.h"

#include "base/memory.h"

/* A byte counts as written if it has this part of the writes of the most written one. */
#define WRITTEN_PART (1.0 / 8)
/* It counts as shared if it is this important to the others, relative to the thread itself. */
#define SHARED_PART (1.0 / 3)
/* A thread with this part of its samples on shared bytes would need the line even after padding. */
#define NEEDS_LINE_PART (1.0 / 8)
/* Padding pays if threads with this part of the samples would be rid of the line. */
#define RELIEVED_PART (1.0 / 4)

struct byte_weights {
    double uses[WIDEST_LINE_BYTES], writes[WIDEST_LINE_BYTES];
    double total, most_writes;
    bool is_ever_written[WIDEST_LINE_BYTES];
};

static struct byte_weights weigh(const struct byte_use *uses, size_t count)
{
    struct byte_weights weights = {0};
    for (const struct byte_use *use = uses; use < uses + count; use++) {
        weights.total += (double)use->weight;
        for (unsigned byte = use->offset; byte < use->offset + use->width; byte++) {
            weights.uses[byte] += (double)use->weight;
            weights.writes[byte] += use->writes ? (double)use->weight : 0;
            weights.is_ever_written[byte] |= use->writes;
            weights.most_writes = MAX(weights.most_writes, weights.writes[byte]);
        }
    }
    return weights;
}

/* Where only loads were sampled, any byte may be the written one. */
static enum sharing_role role_of(const struct byte_use *use, const struct byte_weights *own,
                                 const struct byte_weights *all)
{
    bool is_victim = !use->writes;
    for (unsigned byte = use->offset; byte < use->offset + use->width; byte++) {
        bool is_written = all->writes[byte] >= WRITTEN_PART * all->most_writes;
        double by_others = all->uses[byte] - own->uses[byte];
        if (is_written && by_others > 0 &&
            by_others * own->total >= SHARED_PART * own->uses[byte] * (all->total - own->total))
            return ROLE_SHARED_BYTES;
        is_victim &= !is_written && !own->is_ever_written[byte];
    }
    return is_victim ? ROLE_VICTIM : ROLE_OWN_BYTES;
}

/* Returns the thread's weight if padding would rid it of the line, else 0. */
static double judge_thread(struct byte_use *uses, size_t count, const struct byte_weights *all)
{
    struct byte_weights own = weigh(uses, count);
    double shared = 0;
    for (struct byte_use *use = uses; use < uses + count; use++) {
        use->role = role_of(use, &own, all);
        shared += use->role == ROLE_SHARED_BYTES ? (double)use->weight : 0;
    }
    return shared < NEEDS_LINE_PART * own.total ? own.total : 0;
}

enum sharing_verdict line_verdict(struct byte_use *uses, size_t count)
{
    struct byte_weights all = weigh(uses, count);
    double relieved = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && uses[end].thread == uses[first].thread)
            end++;
        relieved += judge_thread(uses + first, end - first, &all);
    }
    return relieved >= RELIEVED_PART * all.total ? FALSE_SHARING : TRUE_SHARING;
}
