/* Work that a second thread does while its starter goes on. Zero is a job that is not running.
 *
 * Results must not depend on when the work is done: where no thread can be started, the starter
 * does it at once. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>

struct job {
    /* Private. */
    struct error *(*work)(void *context);
    void *context;
    pthread_t thread;
    bool has_thread;
    struct error *failure;
};

/** The job must not be running, and must stay where it is until it has been waited for. */
void job_start(struct job *job, struct error *(*work)(void *context), void *context);
/** Returns the work's error, once. A job that is not running has none. */
struct error *job_wait(struct job *job) MUST_CHECK;
/** Waits, and drops the error. */
void job_clear(struct job *job);
