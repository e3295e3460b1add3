/* The bytes that DWARF's forms take. A function that reads returns where it stopped, or the end if
 * what it reads is broken. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

#define VARIES SIZE_MAX
/* In the place of a unit's length, this says that 8 bytes with the length follow. */
#define LONG_LENGTH UINT32_MAX

/** How a unit or a line table is written. */
struct encoding {
    const uint8_t *end;
    Dwarf_Half version;
    uint8_t address_size, offset_size;
    bool is_big_endian;
};

static inline bool is_big_endian(Elf *elf)
{
    const char *identity = elf_getident(elf, NULL);
    return identity && identity[EI_DATA] == ELFDATA2MSB;
}

/** The caller checks that the bytes are there. */
static inline uint64_t read_number(const struct encoding *unit, const uint8_t *at, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | at[unit->is_big_endian ? i : size - 1 - i];
    return number;
}

static inline const uint8_t *pass(const struct encoding *unit, const uint8_t *at, uint64_t size)
{
    return size < (size_t)(unit->end - at) ? at + size : unit->end;
}

static inline const uint8_t *read_leb128(const struct encoding *unit, const uint8_t *at,
                                         uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; at < unit->end && shift < 64; shift += 7) {
        *number |= (uint64_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80)
            return at;
    }
    return unit->end;
}

/** VARIES for a form that has no one size, or is not known. */
size_t dv_size_of_form(const struct encoding *unit, uint64_t form);
/** Passes a value of such a form. */
const uint8_t *dv_pass_varying(const struct encoding *unit, const uint8_t *at, uint64_t form);
