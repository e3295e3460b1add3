/* Work that a second thread does while its starter goes on. Zero is a job that is not running.
 *
 * Results must not depend on when the work is done: where no thread can be started, the starter
 * does it at once. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

struct job {
    /* Private. */
    struct error *(*work)(void *context);
    void *context;
    struct error *failure;
    /* The thread is kept for later work: a new one often has to wait on its starter's CPU. */
    pthread_t thread;
    sem_t started, done;
    bool has_thread, is_running;
};

/** The job must not be running, and must stay where it is until it is cleared. */
void job_start(struct job *job, struct error *(*work)(void *context), void *context);
/** Returns the work's error, once. A job that is not running has none. */
struct error *job_wait(struct job *job) MUST_CHECK;
/** Waits, drops the error, and ends the thread. */
void job_clear(struct job *job);
