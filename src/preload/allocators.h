/* The functions that jemalloc, tcmalloc and mimalloc have besides malloc and its kind. */
#pragma once

/** Stands in front of those of the shared libraries that the program starts with. Call it once, as
 *  for redirect_library(). */
void allocators_start(void);
