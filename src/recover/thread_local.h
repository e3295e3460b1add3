/* Turns an access to thread-local storage into a module and an offset in its TLS block.
 *
 * A sample does not hold the thread pointer. The offset comes from the code that computes the
 * address, or from a thread pointer or block address that was learned earlier. */
#pragma once

#include "process/machine.h"
#include "recover/addends.h"

/** Whether the slice has anything that thread-local addresses are made from. */
bool slice_may_be_thread_local(const struct slice *slice);

/** Marks the access as thread-local if its addends say so, and remembers where the thread's storage
 *  is if they show that. `code` is the image that holds the instruction. */
void thread_local_from_addends(const struct addends *addends, const struct image *code,
                               struct thread *thread, struct access *access);

/** Marks the access as thread-local if its address is in storage that the thread is known to have.
 */
void thread_local_from_address(const struct thread *thread, struct access *access);

/** Tries to learn the thread pointer from a sample's stack, or if `is_live` from the thread itself,
 *  which may have ended. */
void thread_local_probe(struct thread *thread, const struct sample *sample, bool is_live);
