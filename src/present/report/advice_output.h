/* The report's advice as sentences: the evidence, then the change. */
#pragma once

#include "analyze/report/advice.h"
#include "present/output.h"

/** The costliest few for one event; nothing if it has none. */
void advice_write_text(struct output *out, const struct advice *advice,
                       const struct overview *overview, uint32_t event_index);
void advice_add_json(struct output *out, const struct advice *advice,
                     const struct overview *overview);
