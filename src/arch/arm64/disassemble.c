#include "arch/arm64/encoding.h"

#include <inttypes.h>

void arm64_disassemble(struct span code, uint64_t address, struct buffer *out)
{
    (void)address;
    buffer_printf(out, ".inst 0x%08" PRIx32, first_word(code));
}
