#include "arch/intel_pt.h"

#include "arch/x86/decoded.h"

static enum transfer transfer_of(const ZydisDecodedInstruction *is)
{
    bool is_far = is->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
    bool is_direct = is->raw.imm[0].is_relative;
    switch (is->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? TRANSFER_JUMP : TRANSFER_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return is_far ? TRANSFER_FAR_CALL : is_direct ? TRANSFER_CALL : TRANSFER_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return is_far ? TRANSFER_FAR_RETURN : TRANSFER_RETURN;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_VMLAUNCH:
    case ZYDIS_MNEMONIC_VMRESUME:
        return TRANSFER_FAR_CALL;
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSEXIT:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
        return TRANSFER_FAR_RETURN;
    case ZYDIS_MNEMONIC_XBEGIN: /* an abort reaches its target as an interrupt would */
        return TRANSFER_NONE;
    default:
        return is_direct ? TRANSFER_CONDITIONAL : TRANSFER_NONE;
    }
}

struct traced_instruction intel_pt_instruction(struct span code, bool is_32_bit)
{
    ZydisDecoder decoder = long_mode_decoder();
    if (is_32_bit)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
    ZydisDecodedInstruction is;
    if (!code.size ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, &is)))
        return (struct traced_instruction){0};
    return (struct traced_instruction){is.length, transfer_of(&is),
                                       is.raw.imm[0].is_relative ? (int32_t)is.raw.imm[0].value.s
                                                                 : 0};
}
