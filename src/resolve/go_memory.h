/* Tells a goroutine's stack from the heap. Go's runtime takes both from the same arenas. */
#pragma once

#include "process/address_space.h"

enum go_use {
    GO_USE_UNKNOWN, /* or the address is in no arena */
    GO_USE_STACK,
    GO_USE_HEAP,
};

/** `region` holds the address, which is that of the sample's access. */
enum go_use go_use_of(const struct address_space *space, const struct region *region,
                      const struct sample *sample, uint64_t address);
