/* The options that every reading command has: inputs, filters and JSON. */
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
/** The key of --top, for a command that lists it among its options. */
#define READING_TOP_KEY 0xfff
/** For the keys that a command's own parser leaves over: ARGP_KEY_INIT, -x and --top. */
error_t reading_table_option(int key, const char *value, struct argp_state *state,
                             struct reading *reading);
/** Parses the command line; `input` is for the command's own parser. */
struct error *reading_parse(const struct argp *argp, struct invocation *invocation, void *input,
                            struct reading *reading) MUST_CHECK;

/** An argp help_filter that lists the fields after the help text. */
char *reading_help_with_fields(int key, const char *text, void *input);
/** The form that the options ask for. Tells the replay which heading that has. */
struct error *reading_form(struct reading *reading, enum output_form *form) MUST_CHECK;
