#include "auxtrace/decoder.h"

uint64_t aux_info(const struct aux_session *session, size_t index)
{
    return index < session->data->info.count ? session->data->info.items[index] : 0;
}

struct evsel *aux_traced_event(const struct aux_session *session, uint64_t pmu_type)
{
    VEC_FOR(evsel, &session->recording->evsels) {
        if ((*evsel)->attr.type == pmu_type)
            return *evsel;
    }
    return NULL;
}

void aux_sample_start(struct record *record, const struct aux_stream *stream,
                      const struct evsel *evsel, uint64_t time)
{
    struct sample *sample = &record->sample;
    record->kind = RECORD_SAMPLE;
    sample_reset(sample, evsel);
    sample->time = time;
    sample->pid = stream->pid;
    sample->tid = stream->tid;
    sample->cpu = stream->cpu;
    sample->is_ip_exact = true;
}

struct error *aux_sample_pass(struct aux_session *session, struct record *record)
{
    if (session->itrace.skipped) {
        session->itrace.skipped--;
        return NULL;
    }
    record->time = record->sample.time;
    record->pid = record->sample.pid;
    record->tid = record->sample.tid;
    return session->sink.accept(session->sink.context, record);
}

void aux_note(struct aux_session *session, const char *format, ...)
{
    SCOPED(buffer) text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    notes_add(session->notes, buffer_text(&text));
}
