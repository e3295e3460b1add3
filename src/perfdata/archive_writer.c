#include "perfdata/archive_writer.h"

#include "base/file.h"
#include "base/table.h"

#include <errno.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#define COPY_BYTES ((uint64_t)1 << 20)

struct archive_writer {
    int fd;
    char *name;
    int failure; /* an errno */
    uint64_t size;
    struct table members;
};

static void put(struct archive_writer *writer, const void *bytes, size_t size)
{
    if (!writer->failure && !file_write_all(writer->fd, bytes, size))
        writer->failure = errno;
    writer->size += size;
}

struct archive_writer *archive_writer_new(int fd, const char *name)
{
    struct archive_writer *writer = NEW(struct archive_writer);
    *writer = (struct archive_writer){fd, string_copy(name), .members = TABLE_OF(struct member)};
    return writer;
}

void archive_writer_free(struct archive_writer *writer)
{
    if (!writer)
        return;
    table_clear(&writer->members);
    free(writer->name);
    free(writer);
}

static bool begin_member(struct archive_writer *writer, enum member_kind kind, const char *name,
                         uint64_t size, XXH3_state_t *hash)
{
    struct member_key key = member_key_of(kind, name);
    bool is_new = false;
    if (strlen(name) <= MAX_MEMBER_NAME_BYTES)
        table_insert(&writer->members, &key, &is_new);
    if (!is_new)
        return false;
    if (!writer->size)
        put(writer, (uint64_t[]){ARCHIVE_MAGIC, ARCHIVE_VERSION}, 2 * sizeof(uint64_t));
    SCOPED(buffer) head = {0};
    buffer_u32(&head, kind);
    buffer_u32(&head, (uint32_t)strlen(name));
    buffer_u64(&head, size);
    buffer_puts(&head, name);
    buffer_align(&head, 0);
    buffer_u64(&head, XXH3_64bits(head.bytes, head.size));
    put(writer, head.bytes, head.size);
    XXH3_INITSTATE(hash);
    XXH3_64bits_reset(hash);
    return true;
}

static void put_contents(struct archive_writer *writer, struct span bytes, XXH3_state_t *hash)
{
    XXH3_64bits_update(hash, bytes.bytes, bytes.size);
    put(writer, bytes.bytes, bytes.size);
}

static void end_member(struct archive_writer *writer, XXH3_state_t *hash)
{
    static const uint8_t zeros[ARCHIVE_ALIGNMENT];
    put_contents(writer, (struct span){zeros, -writer->size % ARCHIVE_ALIGNMENT}, hash);
    uint64_t checksum = XXH3_64bits_digest(hash);
    put(writer, &checksum, sizeof checksum);
}

void archive_add(struct archive_writer *writer, enum member_kind kind, const char *name,
                 struct span contents)
{
    XXH3_state_t hash;
    if (!writer || !begin_member(writer, kind, name, contents.size, &hash))
        return;
    put_contents(writer, contents, &hash);
    end_member(writer, &hash);
}

static struct error *failure_of(const struct archive_writer *writer)
{
    errno = writer->failure;
    return errno ? error_errno("cannot write %s", writer->name) : NULL;
}

struct error *archive_add_input(struct archive_writer *writer, enum member_kind kind,
                                const char *name, struct input *input)
{
    XXH3_state_t hash;
    if (!writer || !begin_member(writer, kind, name, input->size, &hash))
        return NULL;
    SCOPED(buffer) bytes = {0};
    for (uint64_t done = 0; done < input->size && !writer->failure; done += bytes.size) {
        TRY(input_read_at(input, done, COPY_BYTES, &bytes));
        if (!bytes.size)
            return error_new("%s became shorter while it was read", input->name);
        put_contents(writer, (struct span){bytes.bytes, bytes.size}, &hash);
    }
    end_member(writer, &hash);
    return failure_of(writer);
}

struct error *archive_writer_finish(struct archive_writer *writer)
{
    archive_add(writer, MEMBER_END, "", (struct span){0});
    return failure_of(writer);
}

size_t archive_writer_count(const struct archive_writer *writer, enum member_kind kind)
{
    size_t count = 0;
    TABLE_FOR(const struct member, member, &writer->members)
        count += member->key.kind == kind;
    return count;
}

uint64_t archive_writer_size(const struct archive_writer *writer)
{
    return writer->size;
}
