#include "preload/objects.h"

#include "preload/shared/kernel.h"
#include "preload/symbols.h"

#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define MAX_SEGMENTS 20
#define MAX_OBJECTS 4096
#define HINT_COUNT 32

/* glibc 2.35's struct dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags, map_start, map_end, link_map, eh_frame, reserved[7];
};

uint64_t page_bytes = HOST_MAX_PAGE_BYTES;

static int (*find_object)(uint64_t address, struct found_object *out);

static struct loaded_object program;
static const ElfW(Phdr) * program_segments;
static size_t program_segment_count;

/* For an older glibc. */
static _Atomic uint64_t hints[HINT_COUNT]; /* where libraries were found lately */
static _Atomic unsigned next_hint;

static struct loaded_object object_of(const ElfW(Phdr) * segments, size_t count, uint64_t bias)
{
    struct loaded_object object = {0};
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        uint64_t start = bias + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            object.eh_frame_header = start;
        if (segment->p_type != PT_LOAD)
            continue;
        object.range.start = object.range.size ? object.range.start : start;
        object.range.size = start + segment->p_memsz - object.range.start;
    }
    return object;
}

bool objects_start(void)
{
    find_object = symbol_after_shim("_dl_find_object");
    unsigned long (*auxiliary)(unsigned long) = symbol_after_shim("getauxval");
    if (!auxiliary || !symbol_after_shim("secure_getenv") ||
        !symbol_after_shim("gnu_get_libc_version"))
        return false;
    page_bytes = auxiliary(AT_PAGESZ);
    program_segments = (const void *)auxiliary(AT_PHDR);
    program_segment_count = auxiliary(AT_PHNUM);
    program = object_of(program_segments, program_segment_count, symbols_first_object()->l_addr);
    return true;
}

bool program_holds(uint64_t address)
{
    return code_range_holds(program.range, address);
}

/* Another thread may unload a library at any time, so the kernel reads its headers and the list. */
static struct loaded_object library_at(uint64_t bias, uint64_t address)
{
    ElfW(Ehdr) header = {0};
    ElfW(Phdr) segments[MAX_SEGMENTS] = {0};
    if (!bias || !kernel_copy(&header, bias, sizeof header) ||
        __builtin_memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
        !kernel_copy(segments, bias + header.e_phoff, header.e_phnum * sizeof *segments))
        return (struct loaded_object){0};
    struct loaded_object object = object_of(segments, header.e_phnum, bias);
    return code_range_holds(object.range, address) ? object : (struct loaded_object){0};
}

static uint64_t nearer_below(uint64_t address, uint64_t best, uint64_t bias)
{
    return bias <= address && bias > best ? bias : best;
}

static struct loaded_object search_libraries(uint64_t address)
{
    uint64_t bias = 0;
    for (size_t i = 0; i < HINT_COUNT; i++)
        bias = nearer_below(address, bias, hints[i]);
    struct loaded_object object = library_at(bias, address);
    if (object.range.size)
        return object;
    struct link_map node = *symbols_first_object();
    bias = 0;
    for (size_t i = 0; i < MAX_OBJECTS && kernel_copy(&node, (uintptr_t)node.l_next, sizeof node);
         i++)
        bias = nearer_below(address, bias, node.l_addr);
    object = library_at(bias, address);
    if (object.range.size)
        hints[next_hint++ % HINT_COUNT] = bias;
    return object;
}

struct loaded_object object_around(uint64_t address)
{
    struct found_object found;
    if (!find_object)
        return program_holds(address) ? program : search_libraries(address);
    if (find_object(address, &found) != 0)
        return (struct loaded_object){0};
    return (struct loaded_object){{found.map_start, found.map_end - found.map_start},
                                  found.eh_frame};
}

static int protection_in(const ElfW(Phdr) * segments, size_t count, uint64_t address)
{
    int protection = 0;
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        uint64_t page = page_down(address), end = segment->p_vaddr + segment->p_memsz;
        /* The loader rounds both of its ends down. */
        if (segment->p_type == PT_GNU_RELRO && page >= page_down(segment->p_vaddr) &&
            page < page_down(end))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= segment->p_vaddr && address < end)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

int object_protection_at(const struct link_map *object, uint64_t address)
{
    if (object == symbols_first_object())
        return protection_in(program_segments, program_segment_count, address - object->l_addr);
    const ElfW(Ehdr) *header = (const void *)object_around(address).range.start;
    if (!header || __builtin_memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > page_bytes)
        return 0;
    return protection_in((const void *)((const char *)header + header->e_phoff), header->e_phnum,
                         address - object->l_addr);
}
