#include "record/heap/preload.h"

#include "base/file.h"
#include "preload/shared/program.h"
#include "record/installed.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

/* LD_PRELOAD has no way to quote these. */
#define SPECIAL_CHARACTERS " :$"

/* The link stays, as the workload's children may outlive the recorder. */
static struct error *replace_with_link(char **path)
{
    OWNED_MEMORY char *cache = cache_path("links");
    if (!cache || strpbrk(cache, SPECIAL_CHARACTERS))
        return error_new("LD_PRELOAD cannot name %s", *path);
    OWNED_MEMORY char *link = string_format("%s/%016" PRIx64 "-" HEAP_SHIM_NAME, cache,
                                            XXH3_64bits(*path, strlen(*path)));
    if (!directory_create(cache) || (symlink(*path, link) < 0 && errno != EEXIST))
        return error_errno("cannot create %s", link);
    free(*path);
    *path = TAKE(link);
    return NULL;
}

static void prepend(const char *variable, const char *item)
{
    const char *old = getenv(variable);
    OWNED_MEMORY char *value =
        old && old[0] ? string_format("%s:%s", item, old) : string_copy(item);
    setenv(variable, value, true);
}

struct error *heap_preload(const struct heap_rings *rings, const char *command)
{
    if (command_is_foreign(command))
        return NULL;
    OWNED_MEMORY char *shim = NULL;
    TRY(installed_file_find(HEAP_SHIM_NAME, &shim));
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): it overlooks returns_nonnull
    if (strpbrk(shim, SPECIAL_CHARACTERS))
        TRY(replace_with_link(&shim));
    const char *preloaded = getenv("LD_PRELOAD");
    if (!preloaded || !strstr(preloaded, HEAP_SHIM_NAME))
        prepend("LD_PRELOAD", shim);
    /* The shim's own default for this is lost in a program that has defaults too. */
    prepend("ASAN_OPTIONS", HEAP_ASAN_OPTION);
    OWNED_MEMORY char *name = heap_rings_name(rings);
    setenv(HEAP_VARIABLE, name, true);
    return NULL;
}
