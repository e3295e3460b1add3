/* Finds the access that a sample stands for, and its address, from the code and the registers. */
#pragma once

#include "process/machine.h"
#include "recover/site.h"

/** For a sample taken between instructions. Fills in its access, and moves its ip to the
 *  instruction that made it. */
void recover_interrupted(struct site_cache *sites, struct thread *thread, struct sample *sample);

/** For a sample that has its instruction and address already. Adds what the code says about it. */
void recover_details(struct site_cache *sites, struct thread *thread, struct sample *sample);

/** For a sample that has its address, and the ip that follows the access. Moves the ip back if the
 *  instruction before can have touched any of the `size` bytes there. */
void recover_trapped(struct site_cache *sites, struct thread *thread, struct sample *sample,
                     uint64_t size);

/** PEBS gives the registers from after an instruction, but that instruction's own pc. Makes the two
 *  agree, so that call-frame rules and location lists hold for them. */
void recover_retired_pc(struct site_cache *sites, struct thread *thread, struct sample *sample);
