#include "preload/segment.h"

#include "preload/shared/kernel.h"
#include "preload/shared/seccomp.h"
#include "preload/shared/text.h"

#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER_BYTES offsetof(struct heap_segment, rings)

/* The reason is the number of these that are made write-only. With a value, they are in the file.
 */
static const _Alignas(HEAP_PAGE_BYTES) char stop_pages[HEAP_STOP_END - 1][HEAP_PAGE_BYTES] = {{1}};

void segment_announce_stop(enum heap_stop reason)
{
    kernel_call(SYS_mprotect, (long)stop_pages, (long)reason * HEAP_PAGE_BYTES, PROT_WRITE, 0);
}

/* Passes the colon after it too. */
static uint64_t read_decimal(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text == ':';
    return number;
}

/* Returns 0, or why it failed. */
static enum heap_stop attach(const char *name, struct heap_segment **out)
{
    long id = (long)read_decimal(&name);
    uint64_t cookie = read_decimal(&name);
    long depth = seccomp_depth();
    if (depth != (long)read_decimal(&name))
        return depth < 0 ? HEAP_STOP_UNREACHABLE : HEAP_STOP_SANDBOX;
    struct shmid_ds status = {0};
    if (kernel_call(SYS_shmctl, id, IPC_STAT, (long)&status, 0) < 0 ||
        status.shm_segsz != sizeof **out)
        return HEAP_STOP_UNREACHABLE;
    long address = kernel_call(SYS_shmat, id, 0, 0, 0);
    if (address < 0)
        return HEAP_STOP_MEMORY_LIMIT;
    struct heap_segment *segment = (struct heap_segment *)address;
    long kept = segment->cookie == cookie && !segment->is_closed ? HEADER_BYTES : 0;
    kernel_call(SYS_munmap, address + kept, (long)sizeof *segment - kept, 0, 0);
    if (!kept)
        return HEAP_STOP_UNREACHABLE;
    kernel_call(SYS_madvise, address, kept, MADV_DONTDUMP, 0);
    *out = segment;
    return 0;
}

struct heap_segment *segment_attach(bool can_track)
{
    const char *name = environment_value(environ, HEAP_VARIABLE "=");
    struct heap_segment *segment = NULL;
    enum heap_stop failure = !name ? 0 : can_track ? attach(name, &segment) : HEAP_STOP_OTHER_LIBC;
    if (failure)
        segment_announce_stop(failure);
    return segment;
}

/* With an old size of 0, mremap maps the same memory again, as far as it is asked to. Unlike shmat,
 * that still works after the process has changed its user or its namespaces. */
struct heap_ring *segment_map_ring(struct heap_segment *segment, unsigned index)
{
    long offset = (long)(HEADER_BYTES + index * sizeof(struct heap_ring));
    long start = kernel_call(SYS_mremap, (long)segment, 0, offset + (long)sizeof(struct heap_ring),
                             MREMAP_MAYMOVE);
    if (start < 0)
        return NULL;
    kernel_call(SYS_munmap, start, offset, 0, 0);
    return (struct heap_ring *)(start + offset);
}

bool segment_shares_pids(const struct heap_segment *segment)
{
    struct stat status = {0};
    if (kernel_call(SYS_newfstatat, AT_FDCWD, (long)"/proc/self/ns/pid", (long)&status, 0) == 0)
        return status.st_ino == segment->pid_namespace;
    return kernel_call(SYS_getppid, 0, 0, 0, 0) != 0;
}
