/* Which thread-local an access goes to. A sample does not hold the thread pointer, so this comes
 * from the code, and from what earlier samples of the thread have shown. */
#pragma once

#include "process/machine.h"
#include "recover/addends.h"

/** Whether the slice has anything that thread-local addresses are made from. */
bool slice_may_be_thread_local(const struct slice *slice);

/** Marks the access as thread-local if its terms say so, and remembers where the thread's storage
 *  is if they show that. `code` is the image that holds the instruction. */
void thread_local_from_terms(const struct terms *terms, const struct image *code,
                             struct thread *thread, struct access *access);

/** Marks the access as thread-local if its address is in storage that the thread is known to have.
 */
void thread_local_from_address(const struct thread *thread, struct access *access);

/** Tries to learn the thread pointer from a sample's stack, or if `is_live` from the thread itself,
 *  which may have ended. */
void thread_local_probe(struct thread *thread, const struct sample *sample, bool is_live);
