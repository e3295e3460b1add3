#include "resolve/frame_state.h"

#include "unwind/stack_dump.h"

static bool read_stack(const void *context, uint64_t address, unsigned size, uint64_t *value)
{
    return sample_read_stack(context, address, size, value);
}

static void set_register(struct dwarfvars_frame *state, unsigned number, uint64_t value)
{
    state->known_registers |= UINT64_C(1) << number;
    state->registers[number] = value;
}

void frame_state_init(struct dwarfvars_frame *state, const struct arch *arch,
                      const struct image *code, const struct frame *frame,
                      const struct sample *sample)
{
    /* Member by member: clearing the registers would cost more than all the rest. */
    state->load_bias = code->bias;
    state->cfa = frame->cfa;
    state->thread_block = 0;
    state->known_registers = 0;
    state->read = read_stack;
    state->context = sample;
    for (unsigned i = 0; i < arch->dwarf_register_count; i++) {
        if (arch->dwarf_registers[i] == arch->sp && frame->sp)
            set_register(state, i, frame->sp);
        else if (arch->dwarf_registers[i] == arch->fp && frame->fp)
            set_register(state, i, frame->fp);
    }
}

void frame_state_add_registers(struct dwarfvars_frame *state, const struct arch *arch,
                               const struct registers *registers)
{
    for (unsigned i = 0; i < arch->dwarf_register_count; i++) {
        if (registers_have(registers, arch->dwarf_registers[i]))
            set_register(state, i, registers->values[arch->dwarf_registers[i]]);
    }
}
