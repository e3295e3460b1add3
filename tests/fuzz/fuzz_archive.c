/* Any bytes as an archive. No mutation passes a checksum, so they are also taken as the members of
 * a sound one. Each member is read as a JIT map and as kallsyms. */
#include "base/file.h"
#include "binary/kallsyms.h"
#include "fuzz.h"
#include "perfdata/reader.h"

#include <sys/mman.h>

#define MAX_RECORDS 1000

static struct error *count_record(void *context, struct record *record)
{
    (void)record;
    return ++*(size_t *)context > MAX_RECORDS ? error_new("enough") : NULL;
}

static void parse_as_text(struct span text)
{
    SCOPED(jit_maps) none = jit_maps_make();
    SCOPED(jit_map) map = {0};
    jit_map_parse(&map, text, (struct time_bounds){1, 3});
    jit_map_sort(&map);
    for (size_t i = 0; i < MIN(map.lines.count, MAX_RECORDS); i++)
        jit_map_find(&map, &none, map.lines.items[i].start, i % 4);
    SCOPED(kallsyms) kallsyms = {0};
    buffer_append(&kallsyms.text, text.bytes, text.size);
    kallsyms_parse(&kallsyms);
}

static struct error *read_archive(int fd)
{
    OWNED_MEMORY char *path = string_format("/proc/self/fd/%d", fd);
    OWNED(reader) *reader = NULL;
    TRY(reader_open(path, NULL, &reader));
    const struct archive *archive = reader_archive(reader);
    const struct member *member = NULL;
    for (size_t i = 0; archive && (member = archive_member_at(archive, i)); i++) {
        OWNED(input) *input = NULL;
        struct span contents = {0};
        TRY(archive_input(archive, member, &input));
        TRY(input_peek(input, member->size + 1, &contents));
        if (contents.size != member->size)
            abort();
        parse_as_text(contents);
    }
    size_t records = 0;
    return reader_run(reader, (struct record_sink){count_record, &records, NULL});
}

/* A kind, the size of a name and of the contents, and those two. */
static struct error *pack(struct span bytes, int fd)
{
    OWNED(archive_writer) *writer = archive_writer_new(fd, "archive");
    for (struct cursor in = cursor_over(bytes, false); in.left;) {
        unsigned kind = cursor_u8(&in), name_size = cursor_u8(&in), size = cursor_u16(&in);
        const char *name = cursor_string(&in, name_size);
        archive_add(writer, kind, name, cursor_span(&in, MIN(size, in.left)));
    }
    return archive_writer_finish(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    OWNED_FD int plain = memfd_create("plain", MFD_CLOEXEC);
    OWNED_FD int packed = memfd_create("packed", MFD_CLOEXEC);
    if (!file_write_all(plain, bytes, size) || pack((struct span){bytes, size}, packed))
        abort();
    error_free(read_archive(plain));
    error_free(read_archive(packed));
    return 0;
}
