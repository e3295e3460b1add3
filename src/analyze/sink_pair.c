#include "analyze/sink_pair.h"

static struct error *accept_sample(void *context, struct resolved_sample *resolved)
{
    const struct sink_pair *pair = context;
    TRY(pair->first.accept(pair->first.context, resolved));
    return pair->second.accept(pair->second.context, resolved);
}

static void end_recording(void *context, const struct ended_recording *recording)
{
    const struct sink_pair *pair = context;
    if (pair->first.end_recording)
        pair->first.end_recording(pair->first.context, recording);
    if (pair->second.end_recording)
        pair->second.end_recording(pair->second.context, recording);
}

static void accept_write(void *context, struct resolved_sample *resolved,
                         const struct watched_write *write)
{
    const struct sink_pair *pair = context;
    if (pair->first.accept_write)
        pair->first.accept_write(pair->first.context, resolved, write);
    if (pair->second.accept_write)
        pair->second.accept_write(pair->second.context, resolved, write);
}

struct sample_sink sink_pair_sink(struct sink_pair *pair)
{
    return (struct sample_sink){accept_sample, pair, end_recording, accept_write};
}
