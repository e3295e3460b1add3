/* The -g of `report` and `sharing`, which may be followed by perf's list, as in graph,0.5,caller.
 */
#pragma once

#include "analyze/cell.h"
#include "analyze/report/caller_tree.h"
#include "cli/commands.h"

#include <argp.h>

#define CALL_GRAPH_KEY 0xe00
/* -g has no value of its own, so that other letters can follow it in one word. */
// clang-format off
#define CALL_GRAPH_OPTIONS                                                                         \
    {NULL, 'g', NULL, 0, "Show the callers under each row; --call-graph's list may follow", 0},    \
    {"call-graph", CALL_GRAPH_KEY, "none|caller|callee|function", OPTION_ARG_OPTIONAL,             \
     "As -g, with perf's list, such as graph,0.5,caller. A number is the percentage that a branch "\
     "needs; caller starts at the outermost frame; function merges a function's lines", 0},        \
    {"inverted", 'G', NULL, 0, "The same as -g caller", 0}
// clang-format on

/** Call it before parsing, so that -gcaller is not taken for -g -c aller. */
void call_graph_mend_words(struct invocation *invocation);
/** For the keys of CALL_GRAPH_OPTIONS. Ends the program if the list cannot be obeyed. */
void call_graph_parse(int key, const char *value, struct argp_state *state,
                      struct caller_options *options);
/** Whether output of that form has room for what was asked. */
struct error *call_graph_check(const struct caller_options *options, enum output_form form)
    MUST_CHECK;
