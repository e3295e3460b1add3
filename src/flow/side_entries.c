#include "flow/side_entries.h"

/* Only assembly code makes near jumps between functions, and its functions are short. */
#define MAX_NEIGHBOUR_BYTES 4096

static bool is_within(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static void search_segment(struct far_jumps *jumps, const struct arch *arch, struct binary *binary,
                           uint64_t start)
{
    struct span code = binary_bytes_at(binary, start);
    for (size_t i = 0; i < code.size; i++) {
        uint64_t address = start + i;
        uint64_t target =
            arch->jump_target((struct span){code.bytes + i, code.size - i}, address, true);
        if (!target || !is_within(binary->extent, target))
            continue;
        /* Looked up each time: a symbol without a size may span the functions after it. */
        struct range source;
        if (binary_function_at(binary, address, &source) && !is_within(source, target))
            vec_push(&jumps->targets, target);
    }
}

struct far_jumps far_jumps_find(const struct arch *arch, struct binary *binary)
{
    struct far_jumps jumps = {0};
    VEC_FOR(segment, &binary->segments) {
        if (segment->flags & PF_X)
            search_segment(&jumps, arch, binary, segment->address);
    }
    vec_sort_by_key(&jumps.targets);
    return jumps;
}

void far_jumps_clear(struct far_jumps *jumps)
{
    vec_clear(&jumps->targets);
}

static bool starts_instruction(const struct arch *arch, struct binary *binary, uint64_t address)
{
    struct range function;
    if (!binary_function_at(binary, address, &function) ||
        function.end - function.start > MAX_NEIGHBOUR_BYTES)
        return false;
    uint64_t at = function.start;
    bool may_branch = false;
    while (at < address)
        at += arch->insn_length(binary_bytes_at(binary, at), &may_branch);
    return at == address;
}

/* Too many bytes look like a near jump for them to be taken on trust. */
static void add_near_jumps(struct side_entries *entries, const struct arch *arch,
                           struct binary *binary, struct range function, uint64_t start)
{
    for (uint64_t address = start; address - start < arch->near_jump_bytes; address++) {
        uint64_t target = arch->jump_target(binary_bytes_at(binary, address), address, false);
        if (target > function.start && target < function.end &&
            starts_instruction(arch, binary, address))
            vec_push(&entries->addresses, target);
    }
}

struct side_entries side_entries_find(const struct arch *arch, struct binary *binary,
                                      struct range function, const struct far_jumps *far_jumps)
{
    struct side_entries entries = {0};
    size_t end = vec_count_up_to(&far_jumps->targets, function.end - 1);
    for (size_t i = vec_count_up_to(&far_jumps->targets, function.start); i < end; i++)
        vec_push(&entries.addresses, far_jumps->targets.items[i]);
    add_near_jumps(&entries, arch, binary, function, function.start - arch->near_jump_bytes);
    add_near_jumps(&entries, arch, binary, function, function.end);
    return entries;
}

void side_entries_clear(struct side_entries *entries)
{
    vec_clear(&entries->addresses);
}
