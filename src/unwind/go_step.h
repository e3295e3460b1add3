/* What unwinding needs to know of Go beyond the frame sizes of its table. Go has no callee-saved
 * registers, and keeps a frame record in every frame that is not empty. */
#pragma once

#include "unwind/frame_step.h"

#define FRAME_RECORD_BYTES 16

/** Fills in the step at a link-time pc of the function from the table. False if the function may
 *  have left its stack, so that only its code can tell. */
bool go_step_from_table(struct binary *binary, const struct go_function *function, uint64_t pc,
                        bool is_return_address, struct frame_step *step);
/** The table does not say where the frame record is built and taken down, or that assembly code
 *  has none. This is the step for one frame, whose registers show it. */
struct frame_step go_step_for_frame(const struct arch *arch, const struct frame_step *step,
                                    const struct frame *frame);

/** Before Go 1.21 runtime.systemstack has no frame, so the address that it returns to is only on
 *  the goroutine's stack. The closure that it runs gives that address away. */
struct systemstack_calls {
    struct code_cache *code;
    struct table closures;
};

/** Borrows `code`. */
struct systemstack_calls systemstack_calls_make(struct code_cache *code);
void systemstack_calls_clear(struct systemstack_calls *calls);
/** The link-time return address of the call that runs the closure with this pc; 0 if not known. */
uint64_t systemstack_call_of(struct systemstack_calls *calls, struct binary *binary, uint64_t pc);
