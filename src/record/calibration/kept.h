/* Measurements of this machine, kept in the cache folder so that few recordings pay for them. Each
 * expires, as the machine may have been busy. A folder that cannot be used is no error. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

#define KEPT_BRIEFLY_SECONDS 600
#define KEPT_LONG_SECONDS 86400

/** Fills the empty buffer. False unless there is a whole one, of this kind of CPU, that is fresh.
 */
bool kept_read(const char *name, struct buffer *contents);
void kept_write(const char *name, const struct buffer *contents, unsigned lifetime_seconds);
