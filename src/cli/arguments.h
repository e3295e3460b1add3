/* Values of options. Each function ends the program with a usage error if the text is not one. */
#pragma once

#include "sample/sample.h"

#include <argp.h>

/** A whole number, as in 12, 0xc or 2.5k. `option` is for the message, as in "--top". */
uint64_t argument_number(const struct argp_state *state, const char *option, const char *text,
                         uint64_t least, uint64_t most);
/** Likewise, and 4kHz. */
uint64_t argument_frequency(const struct argp_state *state, const char *option, const char *text);
/** The bytes of a size such as 8M, 8MB or 8MiB. A number alone counts units of `bare_bytes`. */
uint64_t argument_size(const struct argp_state *state, const char *option, const char *text,
                       uint64_t bare_bytes, uint64_t least, uint64_t most);
/** The nanoseconds of a time such as 500ms or 1m30s. A number alone counts units of `bare_ns`. */
uint64_t argument_time(const struct argp_state *state, const char *option, const char *text,
                       uint64_t bare_ns);
/** A percentage that is not negative, with or without its sign. */
double argument_percent(const struct argp_state *state, const char *option, const char *text);
/** What -t takes: load, store, or both with a comma between them (OP_MODIFY). */
enum access_op argument_operations(const struct argp_state *state, const char *text);

void argument_refuse(const struct argp_state *state, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
