/* What a recording lacks, and why. The recorder gathers these lines and stores them, and every
 * report repeats them. They may hold names from the profiled program. */
#pragma once

#include "base/vec.h"

#include <pthread.h>
#include <stdbool.h>

/** Zero-initialised, it is empty. Any thread may add to it; read it once they have ended. */
struct notes {
    VEC(char *) all;
    pthread_mutex_t lock;
};

void notes_clear(struct notes *notes);

/** Adds a line, worded as a warning is, and prints it as one. A repeated line is dropped. */
void notes_warn(struct notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));
/** Likewise but silent, for a gap that the user asked for. False if the line was there. */
bool notes_add(struct notes *notes, const char *text);
