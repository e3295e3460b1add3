#include "base/names.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "base/table.h"

#include <string.h>
#include <xxhash.h>

struct name {
    XXH128_hash_t key; /* wide enough to stand for the text */
    char *text;
};

struct names {
    struct table by_hash;
    struct arena text;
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
    arena_clear(&names->text);
    table_clear(&names->by_hash);
    free(names);
}

const char *names_intern_length(struct names *names, const char *text, size_t length)
{
    XXH128_hash_t hash = XXH3_128bits(text, length);
    struct name *name = table_insert(&names->by_hash, &hash, NULL);
    if (!name->text)
        name->text = memcpy(arena_allocate(&names->text, length + 1, 1), text, length);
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
