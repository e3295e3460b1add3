/* Looks for recordings that have no pins, as copies and those of memprof 0.1 do, or that have been
 * moved. The search is bounded, and takes the nearest folders first. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/** Saves the pins of the user's recordings in and below the working directory and the folders, and
 *  then below the parents of those. It passes over files last written before `since`, in
 *  nanoseconds since the epoch. */
void nearby_recordings_pin(char *const *folders, size_t count, uint64_t since);
