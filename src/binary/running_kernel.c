#include "binary/running_kernel.h"

#include "base/file.h"
#include "binary/kallsyms.h"

#include <sys/mman.h>

struct file_identity running_kernel_identity(void)
{
    SCOPED(buffer) notes = {0};
    file_read_all("/sys/kernel/notes", &notes);
    struct cursor in = cursor_over((struct span){notes.bytes, notes.size}, false);
    while (in.left) {
        uint64_t name_size = cursor_u32(&in), size = cursor_u32(&in), type = cursor_u32(&in);
        const char *name = cursor_string(&in, (name_size + 3) & ~UINT64_C(3));
        struct span contents = cursor_span(&in, (size + 3) & ~UINT64_C(3));
        if (!in.overrun && type == NT_GNU_BUILD_ID && strcmp(name, ELF_NOTE_GNU) == 0)
            return identity_from(IDENTITY_BUILD_ID, (struct span){contents.bytes, size});
    }
    return (struct file_identity){0};
}

static struct error *tell(struct mmap_record mapping, uint64_t time, struct record_sink sink)
{
    mapping.is_kernel = true;
    mapping.protection = PROT_READ | PROT_EXEC;
    mapping.flags = MAP_PRIVATE;
    struct record record = {RECORD_MMAP, time, NO_TASK, 0, .mapping = mapping};
    return sink.accept(sink.context, &record);
}

/* "name size users dependencies state address" */
static struct error *tell_modules(uint64_t time, struct record_sink sink)
{
    SCOPED(buffer) text = {0};
    file_read_all("/proc/modules", &text);
    buffer_u8(&text, 0);
    for (char *rest = (char *)text.bytes; rest;) {
        char *line = strsep(&rest, "\n");
        OWNED_MEMORY char *name = string_format("[%s]", strsep(&line, " "));
        const char *address = line ? strstr(line, " 0x") : NULL;
        if (!address)
            continue;
        struct mmap_record module = {
            .start = strtoull(address, NULL, 16), .size = strtoull(line, NULL, 10), .path = name};
        TRY(tell(module, time, sink));
    }
    return NULL;
}

struct error *running_kernel_describe(struct store *store, uint64_t time, struct record_sink sink)
{
    SCOPED(buffer) original = {0};
    SCOPED(kallsyms) kallsyms = {0};
    file_read_all(RUNNING_KALLSYMS, &original);
    buffer_append(&kallsyms.text, original.bytes, original.size);
    kallsyms_parse(&kallsyms);

    /* Some architectures list only _stext. */
    const char *anchor = kallsyms_address(&kallsyms, "_text") ? "_text" : "_stext";
    OWNED_MEMORY char *path = string_format(KERNEL_NAME "%s", anchor);
    uint64_t start = kallsyms_address(&kallsyms, anchor);
    /* _etext may be rounded up, so the start-up code's end tells builds apart better. */
    uint64_t end =
        MAX(kallsyms_address(&kallsyms, "_etext"), kallsyms_address(&kallsyms, "_einittext"));
    TRY(tell((struct mmap_record){start, end - MIN(start, end), start,
                                  .identity = running_kernel_identity(), .path = path},
             time, sink));
    if (!start) {
        warning("the kernel hides its addresses, so its samples have no names; before the next "
                "boot, run `sudo cat " RUNNING_KALLSYMS " >kallsyms`, and report with --kallsyms "
                "kallsyms");
        return NULL;
    }
    TRY(tell_modules(time, sink));
    if (!store)
        return NULL;
    struct span contents = {original.bytes, original.size};
    struct mmap_record saved = {.identity = identity_of_contents(contents),
                                .path = SAVED_KALLSYMS_PATH};
    store_keep(store, &saved.identity, STORE_BINARY, contents);
    return tell(saved, time, sink);
}
