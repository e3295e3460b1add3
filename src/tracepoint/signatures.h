/* The arguments of system calls, for the tracepoints that have only a number and six registers. */
#pragma once

/** The kernel's names for them, with spaces between. `*name` is a pointer, `name:u` an unsigned
 * int, `name:l` a long, `name:z` a size_t, and any other an int. An unknown call has arg0 to arg5.
 */
const char *signature_of(const char *call) __attribute__((returns_nonnull));
