/* The commands. Each has a file of its own, and none calls another. */
#pragma once

#include "base/error.h"
#include "base/names.h"

/** The word before `record` or `report`, where perf has one. */
enum perf_tool {
    TOOL_NONE,
    TOOL_MEM,
    TOOL_C2C,
};

struct invocation {
    int argc;
    char **argv;     /* argv[0] is "memprof COMMAND" */
    int exit_status; /* on success; 0 unless the command sets it */
    enum perf_tool tool;
    struct names *words; /* keeps what a command puts into argv */
};

struct error *command_annotate(struct invocation *invocation) MUST_CHECK;
struct error *command_archive(struct invocation *invocation) MUST_CHECK;
struct error *command_doctor(struct invocation *invocation) MUST_CHECK;
struct error *command_diff(struct invocation *invocation) MUST_CHECK;
struct error *command_export(struct invocation *invocation) MUST_CHECK;
struct error *command_layout(struct invocation *invocation) MUST_CHECK;
struct error *command_record(struct invocation *invocation) MUST_CHECK;
struct error *command_report(struct invocation *invocation) MUST_CHECK;
struct error *command_script(struct invocation *invocation) MUST_CHECK;
struct error *command_sharing(struct invocation *invocation) MUST_CHECK;
