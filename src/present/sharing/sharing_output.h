/* Prints the contended cache lines as text, separated values or JSON. */
#pragma once

#include "analyze/cell.h"
#include "analyze/report/caller_tree.h"
#include "analyze/sharing/sharing.h"
#include "present/output.h"

struct sharing_request {
    enum output_form form;
    const char *separator; /* for FORM_SEPARATED */
    uint64_t top;          /* lines; 0 for all */
    bool lists_accesses;   /* they are the main table, in the forms that have only one */
    bool shows_nodes, shows_whole_names; /* in text */
    struct caller_options callers;
};

void sharing_write(struct output *out, const struct sharing *sharing,
                   const struct overview *overview, const struct sharing_request *request);
