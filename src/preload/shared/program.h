/* Tells whether a program is of another architecture than the shim, as a 32-bit one is. Its loader
 * would complain of the shim. A script counts as its interpreter, and a file that cannot be read
 * as native. These allocate nothing, and may be called after vfork. */
#pragma once

#include <stdbool.h>

/** An empty path stands for `directory` itself, as in execveat. */
bool program_is_foreign(int directory, const char *path);
/** Finds the program as execvp does. */
bool command_is_foreign(const char *name);
