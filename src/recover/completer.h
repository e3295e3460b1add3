/* The stage that completes a sample while its registers and stack are at hand. A live run and a
 * file from perf both pass through it; a sample that is complete already only has its frames
 * unpacked. */
#pragma once

#include "process/machine.h"

struct completer;

/** `is_live`: the sampled processes may still be running, and can be asked. */
struct completer *completer_new(bool is_live);
void completer_free(struct completer *completer);
DEFINE_OWNED(completer)

/** The sample's frames last until the next call. */
void completer_run(struct completer *completer, struct thread *thread, struct sample *sample);
