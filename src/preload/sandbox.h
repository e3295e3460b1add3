/* Follows a program that restricts itself. Under its seccomp filter any system call may be fatal,
 * and so may reading the CPU's clock, so the shim stands down before. */
#pragma once

#include <stdbool.h>

/** For a process that is about to start a program. If so, the shim must make no system call of its
 *  own. */
bool sandbox_is_entered(void);
