/* Parses perf's event syntax, as -e takes it. It knows no event names and reads no files. */
#pragma once

#include "base/error.h"
#include "base/spelling.h"
#include "base/vec.h"
#include "record/options.h"

/** `name` or `name=value`. Positions are offsets into the text that was parsed. */
struct event_term {
    char *name;
    size_t position;
    uint64_t value; /* 1 if none was given */
    bool has_value;
};

struct event_modifiers {
    bool user, kernel, hypervisor, guest, host, not_idle, pinned, exclusive;
    bool highest_precision;
    unsigned precision;
};

/** What an event says for itself in place of an option. A number that is 0 was not given. */
struct event_settings {
    uint64_t period, frequency_hz, stack_bytes, max_stack;
    bool has_call_graph;
    enum call_graph call_graph;
};

struct watchpoint {
    uint64_t address, length; /* the length is 0 if it was not given */
    unsigned accesses;        /* HW_BREAKPOINT_R, _W and _X; 0 if the event is no watchpoint */
};

struct event_spec {
    char *label;  /* as it was typed, or its name= term */
    char *name;   /* of an event, a PMU or a tracepoint's subsystem */
    char *detail; /* what follows a colon and is no modifier, or NULL */
    size_t position;
    bool has_own_label, has_slashes;
    bool joins_group; /* of the event before it */
    struct watchpoint watchpoint;
    VEC(struct event_term) terms; /* those that are no settings */
    struct event_settings settings;
    struct event_modifiers modifiers; /* its group's too */
};

struct event_specs {
    VEC(struct event_spec) all;
};

/** Appends the events of one -e. Clear the list after a failure too. */
struct error *event_specs_parse(const char *text, struct event_specs *specs) MUST_CHECK;
void event_specs_clear(struct event_specs *specs);

void event_settings_offer(struct spelling *spelling);

/** A usage error that quotes the text and gives the position in it. */
struct error *event_error(const char *text, size_t position, const char *format, ...)
    ERROR_CONSTRUCTOR(3);
/** Says that the typed word is not `what`, and names the nearest one that is. */
struct error *event_typo(const char *text, size_t position, const struct spelling *spelling,
                         const char *what) MUST_CHECK;
/** For letters after a colon that were meant as modifiers and are not all such. */
struct error *event_bad_modifier(const char *text, size_t position) MUST_CHECK;
