#include "analyze/export/sink_pair.h"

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

struct sample_sink sink_pair_sink(struct sink_pair *pair)
{
    return (struct sample_sink){accept_sample, pair, end_recording};
}
