/* The truth on arm64 comes from objdump, which is asked about each new stretch of code. */
#include "arm64/assembly.h"
#include "base/table.h"
#include "oracle.h"

#define STRETCH_WORDS 512

struct known_word {
    uint32_t key;
    struct assembly text;
};

static const struct assembly *text_at_pc(const struct tracee *tracee)
{
    static struct table known;
    if (!known.key_size)
        known = TABLE_OF(struct known_word);
    uint32_t word = 0;
    tracee_read(tracee, tracee->pc, &word, sizeof word);
    if (!table_find(&known, &word)) {
        uint32_t words[STRETCH_WORDS] = {0};
        tracee_read(tracee, tracee->pc, words, sizeof words);
        OWNED_MEMORY struct assembly *texts = allocate(COUNT_OF(words), sizeof *texts);
        assembly_read(words, COUNT_OF(words), texts);
        for (size_t i = 0; i < COUNT_OF(words); i++)
            ((struct known_word *)table_insert(&known, &words[i], NULL))->text = texts[i];
    }
    return &((struct known_word *)table_find(&known, &word))->text;
}

static uint64_t value_of(const struct registers *registers, uint8_t number)
{
    return number == ASSEMBLY_NONE ? 0 : registers->values[number];
}

struct truth oracle_predict(const struct tracee *tracee)
{
    const struct registers registers = tracee_sampled_registers(tracee);
    const uint64_t preserved = 0xfffU << 19;
    const struct assembly *text = text_at_pc(tracee);
    uint64_t index = value_of(&registers, text->index);
    if (text->is_index_narrow)
        index = text->is_index_signed ? (uint64_t)(int32_t)index : (uint32_t)index;
    uint64_t address = text->has_label ? tracee->pc + (uint64_t)text->label
                                       : value_of(&registers, text->base) + (index << text->shift) +
                                             (uint64_t)text->displacement;
    return (struct truth){.ip = tracee->pc,
                          .is_branch = assembly_is(text, "b.* cbz cbnz tbz tbnz"),
                          .is_system_call = assembly_is(text, "svc"),
                          .is_linkage = text->base == ASSEMBLY_SP && text->mentioned & preserved,
                          .access_count = text->width > 0,
                          .accesses = {{address << 8 >> 8, text->width, text->is_load,
                                        text->is_store, text->is_known}}};
}
