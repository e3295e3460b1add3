#include "base/job.h"

#include <errno.h>
#include <unistd.h>

static void *serve(void *context)
{
    struct job *job = context;
    while (TEMP_FAILURE_RETRY(sem_wait(&job->started)) == 0 && job->work) {
        job->failure = job->work(job->context);
        sem_post(&job->done);
    }
    return NULL;
}

void job_start(struct job *job, struct error *(*work)(void *context), void *context)
{
    job->work = work;
    job->context = context;
    if (!job->has_thread) {
        sem_init(&job->started, 0, 0);
        sem_init(&job->done, 0, 0);
        job->has_thread = pthread_create(&job->thread, NULL, serve, job) == 0;
    }
    job->is_running = job->has_thread;
    if (job->has_thread)
        sem_post(&job->started);
    else
        job->failure = work(context);
}

struct error *job_wait(struct job *job)
{
    if (job->is_running)
        TEMP_FAILURE_RETRY(sem_wait(&job->done));
    job->is_running = false;
    return job->failure ? TAKE(job->failure) : NULL;
}

void job_clear(struct job *job)
{
    error_free(job_wait(job));
    if (job->has_thread) {
        job->work = NULL;
        sem_post(&job->started);
        pthread_join(job->thread, NULL);
    }
    *job = (struct job){0};
}
