/* An instruction as Zydis gives it. */
#pragma once

#include "arch/x86/x86.h"

#include <Zydis/Zydis.h>

struct decoded {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static inline ZydisDecoder long_mode_decoder(void)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

static inline bool decode(struct span code, struct decoded *decoded)
{
    ZydisDecoder decoder = long_mode_decoder();
    return code.size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size,
                                                            &decoded->is, decoded->operands));
}

/* The general register that this is, or is part of. */
static inline uint8_t register_number(ZydisRegister reg)
{
    static const uint8_t in_encoding_order[] = {X86_AX, X86_CX, X86_DX, X86_BX,
                                                X86_SP, X86_BP, X86_SI, X86_DI};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return NO_REGISTER;
    return whole < ZYDIS_REGISTER_R8 ? in_encoding_order[whole - ZYDIS_REGISTER_RAX]
                                     : (uint8_t)(X86_R8 + whole - ZYDIS_REGISTER_R8);
}
