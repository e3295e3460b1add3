#include "sample/identity.h"

#include "base/memory.h"

#include <stdio.h>
#include <xxhash.h>

struct file_identity identity_from(enum identity_kind kind, struct span bytes)
{
    struct file_identity identity = {0};
    if (bytes.size) {
        identity.kind = kind;
        identity.size = (uint8_t)MIN(bytes.size, MAX_IDENTITY_BYTES);
        memcpy(identity.bytes, bytes.bytes, identity.size);
    }
    return identity;
}

struct file_identity identity_of_contents(struct span contents)
{
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(contents.bytes, contents.size));
    return identity_from(IDENTITY_CONTENT_HASH, (struct span){hash.digest, sizeof hash.digest});
}

bool identity_equal(const struct file_identity *a, const struct file_identity *b)
{
    return a->kind == b->kind && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

struct identity_text identity_to_text(const struct file_identity *identity)
{
    struct identity_text text = {{0}};
    for (size_t i = 0; i < identity->size; i++)
        snprintf(text.hex + 2 * i, 3, "%02x", identity->bytes[i]);
    return text;
}
