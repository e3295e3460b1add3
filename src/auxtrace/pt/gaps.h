/* Counts the gaps of a trace's path by their cause, for the notes. */
#pragma once

#include "auxtrace/decoder.h"
#include "auxtrace/pt/path.h"

/** Zero-initialised, it stands for no gap. */
struct gap_cause {
    uint32_t gap, absence; /* enum gap, and for GAP_CODE the cause in struct absent_code */
    const char *name;      /* of the file that lacks the code, or NULL */
};

struct gaps {
    struct table counts;
};

struct gaps gaps_make(void);
void gaps_clear(struct gaps *gaps);

/** Warns, once, of a binary that cannot be found. The space may be NULL. */
struct gap_cause gap_cause_of(const struct path_step *step, struct traced_code *code,
                              const struct address_space *space);
/** Appends why there is such a gap, to follow "where". */
void gap_cause_describe(struct gap_cause cause, struct buffer *out);
void gaps_add(struct gaps *gaps, struct gap_cause cause);
/** Adds a note for each cause, the most frequent first, and counts the gaps in the session. */
void gaps_report(const struct gaps *gaps, struct aux_session *session);
