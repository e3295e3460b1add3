#include "oracle.h"

#include "base/memory.h"

#include <Zydis/Zydis.h>

static void fill_context(ZydisRegisterContext *context, const struct user_regs_struct *r)
{
    const uint64_t in_encoding_order[] = {r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp,
                                          r->rsi, r->rdi, r->r8,  r->r9,  r->r10, r->r11,
                                          r->r12, r->r13, r->r14, r->r15};
    for (unsigned i = 0; i < COUNT_OF(in_encoding_order); i++) {
        context->values[ZYDIS_REGISTER_RAX + i] = in_encoding_order[i];
        context->values[ZYDIS_REGISTER_EAX + i] = (uint32_t)in_encoding_order[i];
    }
}

static struct true_access access_of(const ZydisDecodedInstruction *instruction,
                                    const ZydisDecodedOperand *operand,
                                    const struct user_regs_struct *registers)
{
    ZydisRegisterContext context = {0};
    fill_context(&context, registers);
    struct true_access access = {.width = operand->size / 8,
                                 .is_load = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
                                 .is_store = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE};
    access.is_known = operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
                      ZYAN_SUCCESS(ZydisCalcAbsoluteAddressEx(instruction, operand, registers->rip,
                                                              &context, &access.address));
    if (operand->mem.segment == ZYDIS_REGISTER_FS)
        access.address += registers->fs_base;
    /* A push or a call stores below the stack pointer. */
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
        operand->mem.base == ZYDIS_REGISTER_RSP && access.is_store)
        access.address -= access.width;
    return access;
}

struct truth oracle_predict(const struct tracee *tracee)
{
    const struct user_regs_struct *registers = &tracee->registers;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    struct span code = tracee_read(tracee, tracee->pc, bytes, sizeof bytes);
    struct truth truth = {.ip = registers->rip};
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(
            ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &instruction, operands)))
        return truth;
    ZydisInstructionCategory category = instruction.meta.category;
    truth.is_branch = category == ZYDIS_CATEGORY_COND_BR;
    truth.is_system_call = category == ZYDIS_CATEGORY_SYSCALL;
    truth.is_repeated = instruction.attributes &
                        (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    truth.is_linkage = category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET ||
                       category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP ||
                       instruction.mnemonic == ZYDIS_MNEMONIC_LEAVE;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_NOP || (truth.is_repeated && !registers->rcx))
        return truth;
    for (unsigned i = 0; i < instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->actions &&
            truth.access_count < COUNT_OF(truth.accesses))
            truth.accesses[truth.access_count++] = access_of(&instruction, operand, registers);
    }
    return truth;
}
