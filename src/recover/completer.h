/* Completes a sample from its registers and stack dump: finds the accessing instruction and the
 * address, and unwinds the call stack. The recorder does this before it writes a sample, so
 * memprof's samples only have their frames unpacked when they are read. perf's are completed then.
 */
#pragma once

#include "flow/code_cache.h"
#include "process/machine.h"

struct completer;

/** `is_live`: the sampled processes may still be running, and can be asked. */
struct completer *completer_new(bool is_live);
void completer_free(struct completer *completer);
DEFINE_OWNED(completer)

/** The functions that it has decoded, for others to share. */
struct code_cache *completer_code(struct completer *completer);
/** Says that a timer's interrupt may come this many instructions later than just after the one that
 *  stalled, or with -1 just before it. It is 0 at first. */
void completer_set_skid(struct completer *completer, int skid);

/** The sample's frames last until the next call. */
void completer_run(struct completer *completer, struct thread *thread, struct sample *sample);
/** For a watchpoint's trap after a write to the word at the sample's address. Finds the bytes that
 *  were written; false if the code does not tell them. */
bool completer_run_watched_write(struct completer *completer, struct thread *thread,
                                 struct sample *sample);
/** Says that a sample at this instruction is coming, as for table_prefetch(). */
void completer_prefetch(struct completer *completer, struct code_place place);
