#include "perfdata/archive.h"

#include "base/table.h"

#include <inttypes.h>
#include <unistd.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#define FILE_HEAD_BYTES 16
#define MEMBER_HEAD_BYTES 16
#define CHECKSUM_BYTES 8
#define READ_BYTES ((uint64_t)256 << 10)

struct archive {
    struct input *input;
    struct table members;
};

static bool has_magic(struct span bytes)
{
    struct cursor in = cursor_over(bytes, false);
    return cursor_u64(&in) == ARCHIVE_MAGIC;
}

static bool is_archive(int fd)
{
    uint8_t magic[8];
    return pread(fd, magic, sizeof magic, 0) == sizeof magic &&
           has_magic((struct span){magic, sizeof magic});
}

const struct file_kind archive_kind = {"an archive", 0600, is_archive};

struct member_key member_key_of(enum member_kind kind, const char *name)
{
    XXH128_hash_t hash = XXH3_128bits(name, strlen(name));
    return (struct member_key){kind, {hash.low64, hash.high64}};
}

static uint64_t padded(uint64_t size)
{
    return size + -size % ARCHIVE_ALIGNMENT;
}

static struct error *cut_short(const struct input *input)
{
    return error_new("%s is cut short at byte %" PRIu64 "; copy the archive again", input->name,
                     input->size);
}

static struct error *read_whole(struct input *input, uint64_t offset, uint64_t size,
                                struct buffer *bytes, struct cursor *out)
{
    TRY(input_read_at(input, offset, size, bytes));
    *out = cursor_over((struct span){bytes->bytes, bytes->size}, false);
    return bytes->size < size ? cut_short(input) : NULL;
}

/* Whether the range is followed by its checksum. */
static struct error *check_range(struct input *input, uint64_t offset, uint64_t size,
                                 bool *is_sound)
{
    SCOPED(buffer) bytes = {0};
    struct cursor in;
    XXH3_state_t hash;
    XXH3_INITSTATE(&hash);
    XXH3_64bits_reset(&hash);
    for (uint64_t done = 0; done < size; done += bytes.size) {
        TRY(read_whole(input, offset + done, MIN(size - done, READ_BYTES), &bytes, &in));
        XXH3_64bits_update(&hash, bytes.bytes, bytes.size);
    }
    TRY(read_whole(input, offset + size, CHECKSUM_BYTES, &bytes, &in));
    *is_sound = cursor_u64(&in) == XXH3_64bits_digest(&hash);
    return NULL;
}

static struct error *read_member_head(struct input *input, uint64_t offset, struct member *member,
                                      struct buffer *name)
{
    struct cursor in;
    TRY(read_whole(input, offset, MEMBER_HEAD_BYTES, name, &in));
    uint32_t kind = cursor_u32(&in), name_size = cursor_u32(&in);
    member->size = cursor_u64(&in);
    bool is_sound = name_size <= MAX_MEMBER_NAME_BYTES;
    uint64_t head_size = MEMBER_HEAD_BYTES + padded(name_size);
    if (is_sound)
        TRY(check_range(input, offset, head_size, &is_sound));
    if (!is_sound)
        return error_new("%s is corrupt: the header of the member at byte %" PRIu64
                         " does not match its checksum",
                         input->name, offset);
    TRY(read_whole(input, offset + MEMBER_HEAD_BYTES, name_size, name, &in));
    member->key = member_key_of(kind, buffer_text(name));
    member->offset = offset + head_size + CHECKSUM_BYTES;
    return member->size > input->size - member->offset ? cut_short(input) : NULL;
}

static struct error *add_member(struct archive *archive, const struct member *member,
                                const char *name)
{
    static const char *const kinds[MEMBER_KIND_COUNT] = {
        [MEMBER_END] = "last member",        [MEMBER_RECORDING] = "recording",
        [MEMBER_RING_FILE] = "ring file",    [MEMBER_TIME] = "recording's time",
        [MEMBER_BINARY] = "binary",          [MEMBER_DEBUG_FILE] = "debug file",
        [MEMBER_DWZ_FILE] = "dwz file",      [MEMBER_DWO_FILE] = ".dwo file",
        [MEMBER_JIT_MAP] = "JIT map",        [MEMBER_KALLSYMS] = "kallsyms file",
        [MEMBER_VMLINUX] = "kernel's image", [MEMBER_PACKAGE] = ".dwp file"};
    uint64_t kind = member->key.kind;
    if (kind >= MEMBER_KIND_COUNT)
        return NULL;
    bool is_sound = false;
    TRY(check_range(archive->input, member->offset, padded(member->size), &is_sound));
    if (is_sound) {
        *(struct member *)table_insert(&archive->members, &member->key, NULL) = *member;
        return NULL;
    }
    OWNED(error) *damage =
        error_new("%s is corrupt: the %s at byte %" PRIu64 " does not match its checksum",
                  archive->input->name, kinds[kind], member->offset);
    if (kind == MEMBER_RECORDING || kind == MEMBER_RING_FILE)
        return TAKE(damage);
    const char *path = strchr(name, '/');
    warning("%s, and is not used%s%s", damage->message, path ? " for " : "", path ? path : "");
    return NULL;
}

static struct error *read_members(struct archive *archive)
{
    struct input *input = archive->input;
    SCOPED(buffer) bytes = {0};
    struct cursor in;
    TRY(read_whole(input, 0, FILE_HEAD_BYTES, &bytes, &in));
    cursor_u64(&in);
    uint64_t version = cursor_u64(&in);
    if (version != ARCHIVE_VERSION)
        return error_new("%s is an archive of version %" PRIu64
                         "; it is corrupt, or needs a newer memprof",
                         input->name, version);
    struct member member = {0};
    for (uint64_t offset = FILE_HEAD_BYTES;;) {
        TRY(read_member_head(input, offset, &member, &bytes));
        TRY(add_member(archive, &member, buffer_text(&bytes)));
        if (member.key.kind == MEMBER_END)
            break;
        offset = member.offset + padded(member.size) + CHECKSUM_BYTES;
    }
    if (!archive_find(archive, MEMBER_RECORDING, ""))
        return error_new("%s is an archive with no recording in it", input->name);
    return NULL;
}

struct error *archive_open(struct input *input, struct archive **out)
{
    struct span start = {0};
    TRY(input_peek(input, FILE_HEAD_BYTES, &start));
    if (!has_magic(start))
        return NULL;
    TRY(input_make_seekable(input));
    OWNED(archive) *archive = NEW(struct archive);
    archive->members = TABLE_OF(struct member);
    TRY(input_open_part(input, 0, input->size, &archive->input));
    TRY(read_members(archive));
    *out = TAKE(archive);
    return NULL;
}

void archive_free(struct archive *archive)
{
    if (!archive)
        return;
    input_free(archive->input);
    table_clear(&archive->members);
    free(archive);
}

const struct member *archive_find(const struct archive *archive, enum member_kind kind,
                                  const char *name)
{
    struct member_key key = member_key_of(kind, name);
    return archive ? table_find(&archive->members, &key) : NULL;
}

const struct member *archive_member_at(const struct archive *archive, size_t index)
{
    return index < archive->members.count ? table_entry(&archive->members, index) : NULL;
}

int archive_descriptor(const struct archive *archive)
{
    return archive->input->fd;
}

bool archive_read(const struct archive *archive, enum member_kind kind, const char *name,
                  struct buffer *out)
{
    const struct member *member = archive_find(archive, kind, name);
    OWNED(error) *error =
        member ? input_read_at(archive->input, member->offset, member->size, out) : NULL;
    if (error)
        warning("%s", error->message);
    return member && !error;
}

struct error *archive_input(const struct archive *archive, const struct member *member,
                            struct input **out)
{
    return input_open_part(archive->input, member->offset, member->size, out);
}
