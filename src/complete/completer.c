#include "complete/completer.h"

#include "complete/recover.h"
#include "complete/thread_local.h"
#include "sample/sampler.h"

struct completer {
    struct site_cache *sites;
    bool is_live;
};

struct completer *completer_new(bool is_live)
{
    struct completer *completer = NEW(struct completer);
    *completer = (struct completer){site_cache_new(), is_live};
    return completer;
}

void completer_free(struct completer *completer)
{
    if (completer)
        site_cache_free(completer->sites);
    free(completer);
}

static void complete_access(struct completer *completer, struct thread *thread,
                            struct sample *sample)
{
    struct access *access = &sample->access;
    if (completer->is_live)
        thread_local_probe(thread);
    if (access->method == ADDRESS_EXACT) {
        if (sample->sampler->source == SOURCE_FAULTS)
            sample->registers.state = REGISTERS_BEFORE;
        recover_details(completer->sites, thread, sample);
    } else if (sample->sampler->source == SOURCE_TIMER && sample->registers.valid) {
        recover_interrupted(completer->sites, thread, sample);
    }
    if (access->method != ADDRESS_UNKNOWN && !(access->is_tls && access->tls.module))
        thread_local_from_address(thread, access);
}

void completer_run(struct completer *completer, struct thread *thread, struct sample *sample)
{
    if (!sample->is_complete && sample->mode == MODE_USER)
        complete_access(completer, thread, sample);
    sample->is_complete = true;
}
