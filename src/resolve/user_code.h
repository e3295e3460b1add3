/* Tells what the user can change from what came with the system, the compiler or a package. */
#pragma once

#include "resolve/code.h"

/** Whether a source file is a system header, or in a library's sources. NULL is not. */
bool source_is_installed(const char *path);
/** Whether the code has debug information, and is in no system's or runtime's binary. */
bool code_is_built_by_user(const struct code_names *code);

/** A frame of the user's own code. */
struct user_frame {
    const struct code_names *code; /* NULL if there is no such frame */
    /* Where it stands; NULL and 0 if that is not known. */
    const char *srcline; /* interned */
    const char *path;
    unsigned line;
};

/** The innermost of the functions at a link-time address in the function of `code`, inlined or not,
 *  that is the user's. */
struct user_frame user_frame_at(struct names *names, const struct code_names *code,
                                uint64_t address);
/** Whether the innermost function that holds both the code and the address, inlined or not, is the
 *  user's. */
bool user_code_spans(const struct code_names *code, uint64_t address);
