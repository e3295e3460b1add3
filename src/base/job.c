#include "base/job.h"

static void *do_work(void *context)
{
    struct job *job = context;
    job->failure = job->work(job->context);
    return NULL;
}

void job_start(struct job *job, struct error *(*work)(void *context), void *context)
{
    *job = (struct job){.work = work, .context = context};
    job->has_thread = pthread_create(&job->thread, NULL, do_work, job) == 0;
    if (!job->has_thread)
        do_work(job);
}

struct error *job_wait(struct job *job)
{
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    job->has_thread = false;
    return job->failure ? TAKE(job->failure) : NULL;
}

void job_clear(struct job *job)
{
    error_free(job_wait(job));
}
