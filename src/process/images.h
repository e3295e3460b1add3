/* Works out, from one mapping after another, which binaries are loaded and where. */
#pragma once

#include "process/address_space.h"

/** Starts the image that a new region belongs to and ends those that it displaces. Call it before
 *  the region is added. Returns the binary that the region is part of, or NULL. */
struct binary *images_update(struct address_space *space, const struct record *record,
                             struct region *region, struct catalog *catalog);
