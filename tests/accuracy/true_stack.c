#include "true_stack.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>
#endif

void true_stack_clear(struct true_stack *stack)
{
    vec_clear(&stack->calls);
}

#ifdef __aarch64__
static bool is_call(uint32_t word)
{
    return (word & 0xfc000000) == 0x94000000 || (word & 0xfeff0000) == 0xd63f0000;
}

/* Any `ret`, and the `br x30` that ends longjmp. */
static bool is_return(uint32_t word)
{
    return (word & 0xffff0000) == 0xd65f0000 || word == 0xd61f03c0;
}

/* A call does not move the stack pointer, so being back at the CFA does not show a return. */
bool true_stack_step(struct true_stack *stack, struct tracee *tracee)
{
    const uint64_t pc = tracee->pc, sp = tracee->sp;
    uint32_t word = 0;
    tracee_read(tracee, pc, &word, sizeof word);
    bool takes_signal = tracee->pending_signal;
    /* The step after a system call may stop before it has run anything. */
    bool has_run = tracee_step(tracee) && tracee->pc != pc;
    while (stack->calls.count && tracee->sp > vec_last(&stack->calls)->cfa)
        stack->calls.count--;
    const struct true_call *last = stack->calls.count ? vec_last(&stack->calls) : NULL;
    if (last && last->cfa == tracee->sp && (last->is_signal || (has_run && is_return(word))))
        stack->calls.count--;
    bool enters_handler = takes_signal && tracee->sp < sp;
    if (enters_handler)
        vec_push(&stack->calls, (struct true_call){pc, sp, true});
    if (enters_handler || (has_run && is_call(word)))
        vec_push(&stack->calls, (struct true_call){tracee->registers.regs[30], tracee->sp, false});
    return word == 0xd4000001; /* svc */
}
#else
static ZydisMnemonic next_instruction(const struct tracee *tracee)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    struct span code = tracee_read(tracee, tracee->registers.rip, bytes, sizeof bytes);
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZyanStatus status =
        ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, &instruction);
    return ZYAN_SUCCESS(status) ? instruction.mnemonic : ZYDIS_MNEMONIC_INVALID;
}

bool true_stack_step(struct true_stack *stack, struct tracee *tracee)
{
    const struct user_regs_struct before = tracee->registers;
    ZydisMnemonic mnemonic = next_instruction(tracee);
    bool takes_signal = tracee->pending_signal;
    bool has_run = tracee_step(tracee);
    uint64_t sp = tracee->registers.rsp;
    /* This covers returns, longjmp and exceptions alike. */
    while (stack->calls.count && sp >= vec_last(&stack->calls)->cfa)
        stack->calls.count--;
    bool enters_handler = takes_signal && sp + sizeof sp < before.rsp;
    if (enters_handler)
        vec_push(&stack->calls, (struct true_call){before.rip, before.rsp, true});
    if (enters_handler || (has_run && mnemonic == ZYDIS_MNEMONIC_CALL)) {
        struct true_call call = {.cfa = sp + sizeof sp};
        tracee_read(tracee, sp, &call.return_address, sizeof call.return_address);
        vec_push(&stack->calls, call);
    }
    return mnemonic == ZYDIS_MNEMONIC_SYSCALL;
}
#endif

bool true_stack_agrees(const struct true_stack *stack, const struct call_stack *unwound)
{
    if (unwound->status == STACK_COMPLETE && unwound->count <= stack->calls.count)
        return false;
    for (size_t i = 0; i < MIN(unwound->count, stack->calls.count); i++) {
        const struct true_call *call = &stack->calls.items[stack->calls.count - 1 - i];
        const struct frame *frame = &unwound->frames[i];
        if (frame->cfa && frame->cfa != call->cfa)
            return false;
        if (i + 1 < unwound->count &&
            (frame[1].pc != call->return_address || (call->is_signal && !frame[1].is_interrupted)))
            return false;
    }
    return true;
}
