/* The contract for the decoder of one kind of trace. Each is a constant struct aux_decoder, in
 * files of its own in this folder, and is listed in auxtrace.c.
 *
 * A trace has a stream of bytes for each CPU or thread. The decoder turns a stream into ordinary
 * samples, of events that it adds to the recording. The driver runs the streams in turns, so that
 * their samples and the other records pass on in time order. So the machine and the stream's task
 * are those of the time at which a stream is run. */
#pragma once

#include "auxtrace/itrace.h"
#include "auxtrace/packets.h"
#include "auxtrace/stream.h"
#include "process/machine.h"

/** As the time of a stream's next sample: it has no bytes left, unless further chunks come. */
#define AUX_DRAINED UINT64_MAX

/** What a decoder works with. All is borrowed. */
struct aux_session {
    struct recording *recording;
    const char *path;      /* as the user gave it */
    struct aux_data *data; /* `info`, `time` and `collisions` are the decoder's to read */
    struct itrace itrace;
    struct machine *machine; /* these two only for a decoder that reads code */
    struct catalog *catalog;
    struct record_sink sink; /* gets the samples */
    struct notes *notes;     /* gets what the trace lacks, by aux_note() */
    uint64_t *gaps;          /* counts the places at which a path could not be followed */

    /* The decoder's `open` sets these. */
    bool is_timeless; /* a stream then runs whole, when its thread or the recording ends */
    bool reads_code;  /* so the mappings of a process are kept after its exit */
    bool is_snapshot; /* chunks may repeat the end of the one before, which is then left out */
};

struct aux_decoder {
    enum aux_type type;
    const char *name;    /* "Arm SPE" */
    const char *letters; /* of --itrace, those that it heeds. Others get a note */
    /* With no `open`, the trace is skipped, and a note gives these. */
    const char *lack;           /* why, if there is more to say than that */
    const char *inject_letters; /* for `perf inject --itrace` */

    /** Reads `data->info` and adds its events. Returns its state; or NULL, after a note, if the
     *  trace cannot be read. */
    void *(*open)(struct aux_session *session);
    /** Passes on the stream's samples whose time is at most `limit`, and sets `next` to a later
     *  time that none of the others precedes, or to AUX_DRAINED. The first limit is 0, and a
     *  timeless stream's is AUX_DRAINED. Damage is counted for a note, and is no error. */
    struct error *(*run)(void *state, struct aux_stream *stream, uint64_t limit, uint64_t *next);
    /** Frees `stream->state`, which is the decoder's to set. May be NULL. */
    void (*free_stream)(void *stream_state);
    /** After the last sample: adds its notes. May be NULL. */
    void (*finish)(void *state);
    void (*free)(void *state);

    packet_reader next_access; /* only for a trace that the recorder can take samples from */
};

/** The word of AUXTRACE_INFO; 0 if the record is too short to have it. */
uint64_t aux_info(const struct aux_session *session, size_t index);
/** The first event on the PMU of this type, which is the trace's; or NULL. */
struct evsel *aux_traced_event(const struct aux_session *session, uint64_t pmu_type);
/** Empties the record, and makes it a sample of the stream's CPU and task. */
void aux_sample_start(struct record *record, const struct aux_stream *stream,
                      const struct evsel *evsel, uint64_t time);
/** Sends on such a record, which may be changed by that. */
struct error *aux_sample_pass(struct aux_session *session, struct record *record) MUST_CHECK;
/** Worded as a warning is. */
void aux_note(struct aux_session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
