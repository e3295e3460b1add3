/* Which entries of the store a recording needs.
 *
 * Each recording that memprof has made or read has a file of pins in $XDG_CACHE_HOME/memprof/pins.
 * That is named by the recording's inode, so a rename keeps it, and lists where the recording was
 * last seen. Pins hold while the recording can be found, or its recorder runs. */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "sample/identity.h"

/** An entry's name in the store, without ".debug". Unused bytes are zero. */
struct pin {
    struct pin_name {
        char text[2 * MAX_IDENTITY_BYTES + 8];
    } key;
    bool is_saved; /* private */
    bool holds;    /* in a survey: false if only recordings that are gone had it */
};

struct pin_name pin_name_of(const struct file_identity *identity);

struct pins;

/** For the open recording. It writes nothing until pins_save(). */
struct pins *pins_new(int recording_fd);
void pins_free(struct pins *pins);
DEFINE_OWNED(pins)

/** Whether some were saved for this recording before. */
bool pins_exist(const struct pins *pins);
void pins_add(struct pins *pins, const struct file_identity *identity);
/** Writes those that are new, and the recording's present path. A failure is silent: the cache
 *  that cannot hold them holds no store either. */
void pins_save(struct pins *pins);

struct pin_survey {
    struct table pins;
    VEC(char *) folders; /* where the recordings were last seen */
};

/** The number of recordings with pins, whether they exist or not. */
size_t pins_count(void);
/** A descriptor that keeps others from saving pins until it is closed, or -1. */
int pins_lock(void);
/** With `forgets`, which needs the lock, it removes the pins that no longer hold. */
struct pin_survey pins_survey(bool forgets);
void pin_survey_clear(struct pin_survey *survey);
