/* The line after a report that gives the command to run next, ready to paste. */
#pragma once

#include "analyze/report/hints.h"
#include "present/output.h"

/** The options that made the report read what it read, a word each. */
struct carried_options {
    VEC(char *) words;
    bool reads_standard_input;
};

void carried_options_add(struct carried_options *options, const char *option, const char *value);
void carried_options_clear(struct carried_options *options);

/** Writes nothing if there is no hint, or if the recording cannot be read again. */
void next_command_write(struct output *out, struct hint hint,
                        const struct carried_options *options);
