/* Turns the packets in one CPU's AUX buffer into ordinary sample records.
 *
 * Its ring has an AUX record for each stretch of packets that the hardware has finished, and before
 * that the switches of task within the stretch. A sample is of the first task to leave the CPU
 * after it, or else of the one that ran when the stretch ended. So nothing depends on a switch that
 * happened while the event was off. */
#pragma once

#include "auxtrace/packets.h"
#include "base/notes.h"
#include "perfdata/recording.h"
#include "record/moment.h"
#include "record/ring.h"

/** A task that ran until this time. */
struct departure {
    uint64_t time;
    uint32_t pid, tid;
};

struct aux_losses {
    uint64_t dropped; /* samples, for lack of room in the ring or the queue */
    uint64_t mistimed, bad_bytes;
    uint64_t truncations, collisions;
};

struct aux_drain {
    struct ring *ring; /* borrowed, with its AUX buffer mapped */
    const struct recording *recording;
    packet_reader next_access;
    uint64_t cpu_id;
    struct aux_losses losses;

    /* Private. */
    uint64_t started_ns, tail;
    VEC(struct departure) departures;
    struct departure running; /* as last seen; its time is not used */
    bool has_lost_records;    /* in this stretch */
};

/** Before the ring's event is enabled. */
struct aux_drain aux_drain_make(struct ring *ring, const struct recording *recording);
void aux_drain_clear(struct aux_drain *drain);

/** Empties the ring and the AUX buffer, and appends the samples while `out` is smaller than
 *  `limit`. Those up to the moment `since` must have been there at the last pass. */
void aux_drain_pass(struct aux_drain *drain, struct moment since, size_t limit, struct buffer *out);

void aux_losses_add(struct aux_losses *sum, const struct aux_losses *more);
/** Tells of all but the dropped samples, which the recording counts. */
void aux_losses_tell(const struct aux_losses *losses, const char *source, struct notes *notes);
