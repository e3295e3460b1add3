#include "source/intel_models.h"

static bool is_among(struct cpu_model model, const uint8_t *numbers, size_t count)
{
    return model.family == INTEL_CORE_FAMILY && model.number <= UINT8_MAX &&
           memchr(numbers, (int)model.number, count);
}

/* Ice Lake, Tiger Lake, Rocket Lake and Tremont: adaptive PEBS, with one latency. */
bool intel_lacks_instruction_latency(struct cpu_model model)
{
    static const uint8_t numbers[] = {0x6a, 0x6c, 0x7d, 0x7e, 0x9d, 0x8c,
                                      0x8d, 0xa7, 0x86, 0x96, 0x9c};
    return is_among(model, numbers, sizeof numbers);
}

/* Those, and Sapphire and Emerald Rapids, Alder and Raptor Lake, and Gracemont. */
bool intel_lacks_retire_latency(struct cpu_model model)
{
    static const uint8_t numbers[] = {0x8f, 0xcf, 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xbe};
    return intel_lacks_instruction_latency(model) || is_among(model, numbers, sizeof numbers);
}
