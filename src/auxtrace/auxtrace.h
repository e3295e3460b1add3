/* Turns a recording's hardware trace into samples, in time order with its other records. */
#pragma once

#include "auxtrace/decoder.h"

struct auxtrace;

/** Copies the session, and tells its data which traces to keep. That may get its trace, and
 *  further chunks, at any time before the first record that is later than they are. */
struct auxtrace *auxtrace_new(const struct aux_session *session);
void auxtrace_free(struct auxtrace *trace);
DEFINE_OWNED(auxtrace)

/** Takes each record in time order, before the machine does, and passes on the samples that
 *  precede it. It makes RECORD_IGNORED of an exit that would take mappings which it still needs,
 *  and of a sample that perf has made twice from one record of a trace. */
struct error *auxtrace_advance(struct auxtrace *trace, struct record *record) MUST_CHECK;
/** Passes on the remaining samples, and adds the notes. */
struct error *auxtrace_finish(struct auxtrace *trace) MUST_CHECK;

/** NULL unless that type of trace has one. */
packet_reader auxtrace_packet_reader(uint32_t type);
