/* The output of `memprof script`: one line for each sample, written as the samples come. */
#pragma once

#include "analyze/fields.h"
#include "present/output.h"

enum script_stacks {
    SCRIPT_STACKS_IN_LINE,
    SCRIPT_STACKS_BELOW, /* in text, a line for each frame */
    SCRIPT_STACKS_HIDDEN,
};

struct script_request {
    const char *fields;    /* a list with commas; NULL for the default */
    const char *separator; /* for separated values; or NULL */
    enum script_stacks stacks;
    bool is_json;
};

struct script;

/** Borrows the output. The error is for fields that do not exist. */
struct error *script_new(const struct script_request *request, struct output *out,
                         struct script **result) MUST_CHECK;
void script_free(struct script *script);
DEFINE_OWNED(script)

struct sample_sink script_sink(struct script *script);
