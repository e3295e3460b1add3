/* Values of options. Each function ends the program with a usage error if the text is not one. */
#pragma once

#include "sample/sample.h"

#include <argp.h>

/** `option` is for the message, as in "--top". */
uint64_t argument_number(const struct argp_state *state, const char *option, const char *text,
                         uint64_t least, uint64_t most);
/** A finite number that is not negative, with or without a fraction. */
double argument_decimal(const struct argp_state *state, const char *option, const char *text);
/** What -t takes: load, store, or both with a comma between them (OP_MODIFY). */
enum access_op argument_operations(const struct argp_state *state, const char *text);

void argument_refuse(const struct argp_state *state, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
