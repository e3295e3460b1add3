/* The options that every reading command has: inputs, filters and the output's form. */
#pragma once

#include "analyze/cell.h"
#include "cli/commands.h"
#include "present/report/next_command.h"
#include "replay/replay.h"

#include <argp.h>

struct reading {
    struct replay_options replay;
    bool is_json, is_json_lines;
    struct carried_options carried;
    /* Set by reading_table_option(). */
    const char *separator;
    uint64_t top;
    struct error *error; /* private: the first that an option caused */
};

void reading_clear(struct reading *reading);

/** The `children` of a reading command's argp. */
extern const struct argp_child reading_children[];
/** Only those options that say where the recording and its files are. */
extern const struct argp_child reading_input_children[];
/** The keys of options that a command lists among its own, if it has them. */
enum {
    READING_TOP_KEY = 0xf00,
    READING_JSON_KEY,
    READING_JSON_LINES_KEY,
};
// clang-format off
#define READING_JSON_OPTIONS                                                                       \
    {"json", READING_JSON_KEY, NULL, 0, "Print JSON", 0},                                          \
    {"jsonl", READING_JSON_LINES_KEY, NULL, 0, "Print the main table as JSON, a row a line", 0}
// clang-format on
/** For the keys that a command's own parser leaves over: ARGP_KEY_INIT, -x and those above. */
error_t reading_table_option(int key, const char *value, struct argp_state *state,
                             struct reading *reading);
/** Takes an option that every reading command has, for a command that has looked at it first. */
error_t reading_option(int key, const char *value, struct argp_state *state,
                       struct reading *reading);
/** Parses the command line; `input` is for the command's own parser. */
struct error *reading_parse(const struct argp *argp, struct invocation *invocation, void *input,
                            struct reading *reading) MUST_CHECK;

/** An argp help_filter that lists the fields after the help text. */
char *reading_help_with_fields(int key, const char *text, void *input);
/** The form that the options ask for. Tells the replay which heading that has. */
struct error *reading_form(struct reading *reading, enum output_form *form) MUST_CHECK;
