/* The report's advice as sentences: the evidence, then the change. */
#pragma once

#include "analyze/report/advice.h"
#include "present/output.h"

/** Appends all but the subject, which is the function, and the full stop. Returns the text. */
const char *advice_sentence(struct buffer *text, const struct suggestion *suggestion);
/** The costliest few for one event; nothing if it has none. */
void advice_write_text(struct output *out, const struct advice *advice,
                       const struct overview *overview, uint32_t event_index);
void advice_add_json(struct output *out, const struct advice *advice,
                     const struct overview *overview);
