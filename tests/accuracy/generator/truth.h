/* How a generated program tells where its hot loops go. A phase is one run of one loop. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/** In the next phase, the access of this number goes to `count` places of `size` bytes. */
void truth_touches(int access, const void *first, size_t count, size_t stride, size_t size);
/** The same for a constant, which would not be merged if its address were taken. */
void truth_touches_image(int access);
/** Names the thread after the phase, and returns the number of steps to take. */
long truth_start(void);
void truth_stop(unsigned long result);
/** Its argument, unknown to the optimiser. */
long opaque(long value);

#ifdef __cplusplus
}
#endif
