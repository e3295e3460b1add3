#include "auxtrace/pt/code.h"

#include "base/arena.h"

#define MAX_BLOCK_INSTRUCTIONS 256
#define RECENT_BITS 14

struct known_block {
    const uint8_t *key; /* its first byte, in the file */
    const struct code_block *block;
};

/** Most blocks are found here, with no search of the mappings. */
struct recent_block {
    uint64_t address, code_version;
    const struct code_block *block;
};

struct traced_code {
    struct catalog *catalog;
    struct binary *kcore; /* or NULL */
    struct names *kcore_names;
    struct arena arena;
    struct table blocks;
    struct recent_block recent[1 << RECENT_BITS];
};

struct traced_code *traced_code_new(struct catalog *catalog, const char *kcore)
{
    struct traced_code *code = NEW(struct traced_code);
    code->catalog = catalog;
    code->blocks = TABLE_OF(struct known_block);
    struct elf_file *file = elf_file_open(kcore);
    if (file) {
        code->kcore_names = names_new();
        code->kcore = binary_new(file, kcore, &(struct file_identity){0}, NULL, code->kcore_names);
    }
    return code;
}

void traced_code_free(struct traced_code *code)
{
    if (!code)
        return;
    binary_free(code->kcore);
    names_free(code->kcore_names);
    arena_clear(&code->arena);
    table_clear(&code->blocks);
    free(code);
}

static struct code_place place_of(const struct traced_code *code, const struct address_space *space,
                                  uint64_t address)
{
    struct kernel *kernel = catalog_kernel(code->catalog);
    if (!kernel_owns(kernel, address)) {
        const struct image *image = space ? address_space_image(space, address) : NULL;
        return image ? (struct code_place){image->binary, address - image->bias}
                     : (struct code_place){0};
    }
    /* The kernel patches its code as it starts, so a vmlinux serves only if the user names it. */
    if (code->kcore || !catalog_options(code->catalog)->kernel_files.vmlinux)
        return (struct code_place){code->kcore, address};
    uint64_t bias = 0;
    struct binary *vmlinux = kernel_binary_at(kernel, address, &bias);
    return (struct code_place){vmlinux, address - bias};
}

static const struct code_block *decode_block(struct arena *arena, struct span bytes, bool is_32_bit)
{
    uint16_t offsets[MAX_BLOCK_INSTRUCTIONS + 1] = {0};
    struct traced_instruction last = {0};
    uint32_t count = 0;
    while (count < MAX_BLOCK_INSTRUCTIONS && !last.transfer) {
        struct span rest = {bytes.bytes + offsets[count], bytes.size - offsets[count]};
        last = intel_pt_instruction(rest, is_32_bit);
        if (!last.length)
            break;
        offsets[count + 1] = offsets[count] + last.length;
        count++;
    }
    if (!count)
        return NULL;
    size_t size = (count + 1) * sizeof *offsets;
    struct code_block *block =
        arena_allocate(arena, sizeof *block + size, _Alignof(struct code_block));
    *block = (struct code_block){last.transfer, last.distance, count};
    memcpy(block->offsets, offsets, size);
    return block;
}

static const struct code_block *find_block(struct traced_code *code, struct code_place place)
{
    struct span bytes =
        place.binary ? binary_bytes_at(place.binary, place.address) : (struct span){0};
    if (!bytes.size)
        return NULL;
    bool is_new = false;
    struct known_block *known = table_insert(&code->blocks, &bytes.bytes, &is_new);
    if (is_new)
        known->block = decode_block(&code->arena, bytes,
                                    !place.binary->arch &&
                                        place.binary->file->header.e_ident[EI_CLASS] == ELFCLASS32);
    return known->block;
}

const struct code_block *traced_code_block(struct traced_code *code,
                                           const struct address_space *space, uint64_t address)
{
    uint64_t version = space ? space->code_version : 0;
    struct recent_block *recent = &code->recent[address * HASH_MULTIPLIER >> (64 - RECENT_BITS)];
    if (recent->address != address || recent->code_version != version || !recent->block)
        *recent = (struct recent_block){address, version,
                                        find_block(code, place_of(code, space, address))};
    return recent->block;
}

struct absent_code traced_code_absence(struct traced_code *code, const struct address_space *space,
                                       uint64_t address)
{
    struct code_place place = place_of(code, space, address);
    if (place.binary && binary_bytes_at(place.binary, place.address).size)
        return (struct absent_code){ABSENT_INSTRUCTION, .name = place.binary->name};
    if (kernel_owns(catalog_kernel(code->catalog), address))
        return (struct absent_code){.cause = ABSENT_KERNEL};
    const struct region *region = space ? address_space_region(space, address) : NULL;
    if (!region)
        return (struct absent_code){.cause = ABSENT_MAPPING};
    if (region->kind != REGION_FILE && region->kind != REGION_SPECIAL)
        return (struct absent_code){.cause = ABSENT_ANONYMOUS};
    return (struct absent_code){ABSENT_FILE, region->name, region->missing};
}
