/* Address recovery: finds the instruction whose access a sample stands for, and computes its
 * address from the sampled registers. doc/accuracy.md describes the method. */
#pragma once

#include "process/machine.h"
#include "recover/program_point.h"

/** For a timer sample, which has registers but no address. Fills in its access, and moves its ip
 *  back to the instruction that made it. The CPU may have run `skid` more instructions after that
 *  one; at -1 it has not run that one either. */
void recover_interrupted(struct point_cache *points, struct thread *thread, struct sample *sample,
                         int skid);

/** For a sample that has its address and no skid. Adds the access's operation and width. */
void recover_at_exact_ip(struct point_cache *points, struct thread *thread, struct sample *sample);

/** For a sample that has an exact ip and nothing else. Adds what the instruction accesses, and the
 *  variable if the code names one. It never gives an address. */
void recover_from_code(struct point_cache *points, struct thread *thread, struct sample *sample);

/** For a sample that has its address and a skid of one instruction, as a watchpoint's has. Moves
 * the ip back if the instruction before can have touched any of the `size` bytes there.
 * Returns what the code and the registers say of that access's address. */
struct access recover_from_skid(struct point_cache *points, struct thread *thread,
                                struct sample *sample, uint64_t size);

/** Likewise for a watchpoint that traps before the instruction at the ip has run. */
struct access recover_before_access(struct point_cache *points, struct thread *thread,
                                    struct sample *sample, uint64_t size);

/** PEBS gives the registers from after an instruction, but that instruction's own pc. Makes the two
 *  agree, so that CFI and location lists hold for them. */
void recover_registers_pc(struct point_cache *points, struct thread *thread, struct sample *sample);
