#include "binary/perf_cache.h"

char *perf_cache_path(size_t place, const char *symfs, const struct file_identity *identity,
                      const char *name)
{
    const struct {
        const char *root, *folder;
    } caches[PERF_CACHE_PLACES] = {
        {symfs, "/.debug"}, {getenv("PERF_BUILDID_DIR"), ""}, {getenv("HOME"), "/.debug"}};
    if (identity->kind != IDENTITY_BUILD_ID || !caches[place].root)
        return NULL;
    struct identity_text id = identity_to_text(identity);
    return string_format("%s%s/.build-id/%.2s/%s%s%s", caches[place].root, caches[place].folder,
                         id.hex, id.hex + 2, name[0] ? "/" : "", name);
}

struct elf_file *perf_cache_open(const char *symfs, const struct file_identity *identity,
                                 const char *name)
{
    for (size_t place = 0; place < PERF_CACHE_PLACES; place++) {
        OWNED_MEMORY char *path = perf_cache_path(place, symfs, identity, name);
        struct elf_file *file = path ? elf_file_keep_if(elf_file_open(path), identity) : NULL;
        if (file)
            return file;
    }
    return NULL;
}
