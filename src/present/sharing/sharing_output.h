/* The contended lines, in the form that was asked for. */
#pragma once

#include "analyze/report/report.h"
#include "analyze/sharing/sharing.h"
#include "present/output.h"

struct sharing_request {
    enum report_form form;
    const char *separator; /* for REPORT_SEPARATED */
    uint64_t top;          /* lines; 0 for all */
    bool lists_accesses;   /* they are the main table, in the forms that have only one */
};

void sharing_write(struct output *out, const struct sharing *sharing,
                   const struct overview *overview, const struct sharing_request *request);
