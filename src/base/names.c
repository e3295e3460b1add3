#include "base/names.h"

#include "base/buffer.h"
#include "base/table.h"

#include <string.h>
#include <xxhash.h>

/* Names are packed together, so that printing them seldom misses the cache. */
#define BLOCK_BYTES ((size_t)64 << 10)

struct name {
    XXH128_hash_t key; /* wide enough to stand for the text */
    char *text;
};

struct names {
    struct table by_hash;
    VEC(char *) blocks;
    char *room; /* zeros, in the latest block */
    size_t room_size;
};

struct names *names_new(void)
{
    struct names *names = NEW(struct names);
    names->by_hash = TABLE_OF(struct name);
    return names;
}

void names_free(struct names *names)
{
    if (!names)
        return;
    VEC_FOR(block, &names->blocks)
        free(*block);
    vec_clear(&names->blocks);
    table_clear(&names->by_hash);
    free(names);
}

static char *take_room(struct names *names, size_t size)
{
    if (size > names->room_size) {
        names->room_size = MAX(size, BLOCK_BYTES);
        names->room = allocate(names->room_size, 1);
        vec_push(&names->blocks, names->room);
    }
    names->room_size -= size;
    names->room += size;
    return names->room - size;
}

const char *names_intern_length(struct names *names, const char *text, size_t length)
{
    XXH128_hash_t hash = XXH3_128bits(text, length);
    struct name *name = table_insert(&names->by_hash, &hash, NULL);
    if (!name->text)
        name->text = memcpy(take_room(names, length + 1), text, length);
    return name->text;
}

const char *names_intern(struct names *names, const char *text)
{
    return text ? names_intern_length(names, text, strlen(text)) : NULL;
}

const char *names_distinct(struct names *names, const char *text, const char *identity)
{
    SCOPED(buffer) both = {0};
    buffer_append(&both, text, strlen(text) + 1);
    buffer_puts(&both, identity);
    return names_intern_length(names, (const char *)both.bytes, both.size);
}

const char *names_format(struct names *names, const char *format, ...)
{
    SCOPED(buffer) text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    return names_intern(names, buffer_text(&text));
}
