/* Any bytes as the call-frame tables that the allocation shim reads inside a workload. */
#include "base/buffer.h"
#include "base/memory.h"
#include "fuzz.h"
#include "preload/eh_frame.h"

#include <dwarf.h>

#define PCS_TRIED 64

static void find_rules(const uint8_t *bytes, size_t size)
{
    OWNED_MEMORY uint8_t *exact = duplicate(bytes, size);
    for (uint64_t offset = 0; offset < PCS_TRIED; offset += 1 + offset / 2) {
        struct frame_rule rule;
        if (eh_frame_rule((struct span){exact, size}, 0, (uintptr_t)exact + offset, &rule) &&
            (rule.cfa.base < FRAME_SP || rule.return_address.base == FRAME_UNKNOWN))
            abort();
    }
}

/* Sound tables around the bytes, so that mutations reach the interpreter of the rules. */
static void wrap_as_program(struct buffer *out, const uint8_t *bytes, size_t size)
{
    enum {
        COMMON_AT = 20,
        DESCRIPTION_AT = 44,
        RELATIVE = DW_EH_PE_pcrel | DW_EH_PE_sdata4
    };
    // clang-format off
    static const uint8_t start[DESCRIPTION_AT] = {
        1, RELATIVE, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4, 0, 0, 0, 0, 1, 0, 0, 0,
        0, 0, 0, 0, DESCRIPTION_AT, 0, 0, 0,
        20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, RELATIVE,
        DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1,
    };
    // clang-format on
    buffer_append(out, start, sizeof start);
    buffer_u32(out, (uint32_t)(3 * sizeof(uint32_t) + 1 + size));
    buffer_u32(out, (uint32_t)out->size - COMMON_AT);
    buffer_u32(out, -(uint32_t)out->size);
    buffer_u32(out, PCS_TRIED);
    buffer_u8(out, 0);
    buffer_append(out, bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    find_rules(bytes, size);
    SCOPED(buffer) image = {0};
    wrap_as_program(&image, bytes, size);
    find_rules(image.bytes, image.size);
    /* The input's first two bytes also damage the tables: a place and a value. */
    if (size >= 2 && bytes[0] < image.size) {
        image.bytes[bytes[0]] = bytes[1];
        find_rules(image.bytes, image.size);
    }
    return 0;
}
