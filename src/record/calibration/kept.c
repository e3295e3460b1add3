#include "record/calibration/kept.h"

#include "base/cursor.h"
#include "base/file.h"
#include "record/host.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define FOLDER "machine"

/* Machines of several kinds may share a home, and a virtual one may move. */
static char *path_of(const char *name)
{
    OWNED_MEMORY char *model = host_proc_field("/proc/cpuinfo", "model name");
    OWNED_MEMORY char *features = file_first_line("/sys/devices/system/cpu/modalias");
    OWNED_MEMORY char *kind = string_format(
        "%s %s %ld", model ? model : "", features ? features : "", sysconf(_SC_NPROCESSORS_CONF));
    OWNED_MEMORY char *entry =
        string_format(FOLDER "/%s-%016" PRIx64, name, XXH3_64bits(kind, strlen(kind)));
    return cache_path(entry);
}

/* A file has the time when it expires, the hash of the contents, and the contents. */

bool kept_read(const char *name, struct buffer *contents)
{
    OWNED_MEMORY char *path = path_of(name);
    OWNED_FD int fd = path ? file_open_regular(path) : -1;
    SCOPED(buffer) file = {0};
    if (fd < 0 || !file_read_rest(fd, &file))
        return false;
    struct cursor in = cursor_over((struct span){file.bytes, file.size}, false);
    uint64_t seconds_left = cursor_u64(&in) - (uint64_t)time(NULL), hash = cursor_u64(&in);
    if (!in.left || seconds_left > KEPT_LONG_SECONDS || hash != XXH3_64bits(in.next, in.left))
        return false;
    buffer_append(contents, in.next, in.left);
    return true;
}

void kept_write(const char *name, const struct buffer *contents, unsigned lifetime_seconds)
{
    OWNED_MEMORY char *folder = cache_path(FOLDER), *path = path_of(name);
    if (!folder || !path || !directory_create(folder))
        return;
    SCOPED(buffer) file = {0};
    buffer_u64(&file, (uint64_t)time(NULL) + lifetime_seconds);
    buffer_u64(&file, XXH3_64bits(contents->bytes, contents->size));
    buffer_append(&file, contents->bytes, contents->size);
    file_replace(path, file.bytes, file.size);
}
