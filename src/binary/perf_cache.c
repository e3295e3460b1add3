#include "binary/perf_cache.h"

struct elf_file *perf_cache_open(const char *symfs, const struct file_identity *identity,
                                 const char *name)
{
    const struct {
        const char *root, *folder;
    } caches[] = {
        {symfs, "/.debug"}, {getenv("PERF_BUILDID_DIR"), ""}, {getenv("HOME"), "/.debug"}};
    struct identity_text id = identity_to_text(identity);
    for (size_t i = 0; identity->kind == IDENTITY_BUILD_ID && i < COUNT_OF(caches); i++) {
        if (!caches[i].root)
            continue;
        OWNED_MEMORY char *path =
            string_format("%s%s/.build-id/%.2s/%s%s%s", caches[i].root, caches[i].folder, id.hex,
                          id.hex + 2, name[0] ? "/" : "", name);
        OWNED(elf_file) *file = elf_file_open(path);
        if (file && elf_file_is(file, identity))
            return TAKE(file);
    }
    return NULL;
}
