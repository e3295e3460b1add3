/* The fields of a recording's tracepoints. Each format is parsed when a sample first needs it. */
#pragma once

#include "binary/kernel.h"
#include "perfdata/recording.h"

struct trace_decoder;

/** Borrows its arguments. */
struct trace_decoder *trace_decoder_new(const struct recording *recording, struct kernel *kernel);
void trace_decoder_free(struct trace_decoder *decoder);

/* These are valid until the next call of the same. They give NULL if the sample has no fields, and
 * also, with a warning, if its format cannot be read. */

/** A JSON object of the fields' values. */
const char *trace_decoder_json(struct trace_decoder *decoder, const struct sample *sample);
/** "openat(dfd: CWD, flags: RDONLY|CLOEXEC)" */
const char *trace_decoder_text(struct trace_decoder *decoder, const struct sample *sample,
                               bool is_32_bit);
