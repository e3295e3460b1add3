/* From what an SPE record says of a load or store to the kernel's perf_mem_data_src word. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct spe_access {
    bool is_store, is_atomic, has_source;
    uint64_t source; /* each kind of core has its own numbers */
    uint64_t events;
};

/** With the MIDR of an unknown core, the level comes from the events alone. */
uint64_t spe_data_source(const struct spe_access *access, uint64_t midr);
/** Whether two cores give their sources the same numbers. */
bool spe_cores_agree(uint64_t midr, uint64_t other);
