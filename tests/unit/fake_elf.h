/* The smallest file that passes for a shared library. */
#pragma once

#include "base/buffer.h"

#include <elf.h>

enum {
    FAKE_CODE = 0x1000,
    FAKE_DATA = 0x3000, /* from file offset FAKE_DATA_OFFSET */
    FAKE_DATA_OFFSET = 0x2000,
    FAKE_BSS = 0x4000, /* the part that is an anonymous mapping */
    FAKE_END = 0x8000,
    FAKE_FILE_BYTES = 0x2800,
};

/** It has no build id, so `filler` decides its identity. */
static inline struct buffer fake_elf(char filler)
{
    const Elf64_Phdr segments[] = {
        {PT_LOAD, PF_R, 0, 0, 0, 0x800, 0x800, 0x1000},
        {PT_LOAD, PF_R | PF_X, FAKE_CODE, FAKE_CODE, 0, 0x800, 0x800, 0x1000},
        {PT_LOAD, PF_R | PF_W, FAKE_DATA_OFFSET, FAKE_DATA, 0, 0x800, FAKE_END - FAKE_DATA, 0x1000},
    };
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof segments[0],
        .e_phnum = COUNT_OF(segments),
    };
    struct buffer file = {0};
    buffer_append(&file, &header, sizeof header);
    buffer_append(&file, segments, sizeof segments);
    buffer_repeat(&file, filler, FAKE_FILE_BYTES - file.size);
    return file;
}
