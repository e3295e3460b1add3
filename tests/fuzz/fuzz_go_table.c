/* Any bytes as Go's moduledata and pclntab, and as damage to a sound table of each format. */
#include "../unit/fake_go_table.h"
#include "base/memory.h"
#include "fuzz.h"

#define PCS_TRIED 24

static void ask_about(struct go_table *table, const struct go_function *function, uint64_t pc)
{
    unsigned line = 0;
    const char *path = go_table_line(table, function, pc, &line);
    if (path)
        go_table_is_library(table, path);
    go_table_frame_bytes(table, function, pc);
    const struct dwarfvars_function *call = go_table_call(table, function, pc);
    while (call->caller && strlen(call->name))
        call = call->caller;
    if (call->name != function->name || go_table_function_at(table, pc) != function)
        abort();
}

static void read_all(const uint8_t *bytes, size_t size)
{
    OWNED_MEMORY uint8_t *exact = duplicate(bytes, size);
    struct buffer image = {.bytes = exact, .size = size};
    struct go_table *table = fake_go_find(&image);
    const struct go_function *function;
    for (size_t i = 0; table && (function = go_table_function(table, i)); i++) {
        for (uint64_t at = 0; at < MIN(function->end - function->start, PCS_TRIED); at++)
            ask_about(table, function, function->start + at);
    }
    go_table_free(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_all(bytes, size);
    for (unsigned release = 0; release < FAKE_GO_RELEASES; release++) {
        SCOPED(buffer) image = fake_go_table(release);
        struct cursor in = cursor_over((struct span){bytes, size}, false);
        size_t cut = cursor_u8(&in);
        while (in.left) {
            size_t place = cursor_u16(&in) % image.size;
            image.bytes[place] = cursor_u8(&in);
        }
        read_all(image.bytes, image.size - cut);
    }
    return 0;
}
