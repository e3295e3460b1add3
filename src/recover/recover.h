/* Address recovery: finds the instruction whose access a sample stands for, and computes its
 * address from the sampled registers. doc/accuracy.md describes the method. */
#pragma once

#include "process/machine.h"
#include "recover/program_point.h"

/** For a sample taken between instructions. Fills in its access, and moves its ip to the
 *  instruction that made it. */
void recover_interrupted(struct point_cache *points, struct thread *thread, struct sample *sample);

/** For a sample that has its instruction and address already. Adds what the code says about it. */
void recover_details(struct point_cache *points, struct thread *thread, struct sample *sample);

/** For a sample that has its address, and the ip that follows the access. Moves the ip back if the
 *  instruction before can have touched any of the `size` bytes there. */
void recover_trapped(struct point_cache *points, struct thread *thread, struct sample *sample,
                     uint64_t size);

/** PEBS gives the registers from after an instruction, but that instruction's own pc. Makes the two
 *  agree, so that call-frame rules and location lists hold for them. */
void recover_retired_pc(struct point_cache *points, struct thread *thread, struct sample *sample);
