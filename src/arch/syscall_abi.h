/* What differs between the system calls of the architectures that memprof knows. They agree in all
 * other constants, such as errors and signals. */
#pragma once

#include <stdint.h>

/** Lists of names have spaces between them, and count up from 0 or from an N= before a name. */
struct syscall_abi {
    const char *machines; /* as uname has them, with commas; those of 32 bits too */
    const char *calls;    /* of 64-bit tasks, up to where all architectures have the same numbers */
    uint32_t o_direct, o_largefile, o_directory, o_nofollow;
    const char *protection_bits, *map_bits; /* its own PROT_ and MAP_ flags */
};

/** NULL for an architecture that memprof does not have. `machine` may be NULL. */
const struct syscall_abi *syscall_abi_of(const char *machine);
