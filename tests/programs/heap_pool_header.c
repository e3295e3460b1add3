/* Shows its pools' blocks with memprof/pool.h. A label with no "site:" comment is in no block. */
#include "heap_touch.h"

#include <dlfcn.h>
#include <errno.h>
#include <memprof/pool.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define CHUNK (16 * LARGE)

struct arena {
    char *next;
};

struct page {
    long words[LARGE / sizeof(long) - 1], last;
};

struct page *kept;

static KEPT void *take(struct arena *arena, size_t bytes)
{
    arena->next += bytes;
    MEMPROF_ALLOC(arena->next - bytes, bytes);
    return arena->next - bytes;
}

static void *map_at(void *place)
{
    return mmap(place, CHUNK, WRITABLE, ANONYMOUS, -1, 0);
}

static KEPT void in_a_mapping(void)
{
    char *chunk = map_at(NULL);
    struct arena arena = {chunk};
    kept = take(&arena, sizeof *kept);  /* site: typed */
    char *second = take(&arena, LARGE); /* site: second */
    touch_middle("typed", kept);
    touch_middle("second", second);
    MEMPROF_FREE(second);
    touch_middle("freed", second);
    if (!fork()) {
        touch_middle("typed", kept);
        MEMPROF_FREE(kept);
        _exit(0);
    }
    wait(NULL);
    touch_middle("typed", kept);
    munmap(chunk, CHUNK);
    CHECK(syscall(SYS_mmap, chunk, CHUNK, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0) == (long)chunk);
    touch_middle("unmapped", chunk);
}

static KEPT void in_a_block(void)
{
    char *chunk = malloc(4 * LARGE);
    struct arena outer = {chunk};
    struct arena inner = {take(&outer, 3 * LARGE)};
    char *start = inner.next;
    take(&inner, LARGE);
    char *nested = take(&inner, LARGE); /* site: nested */
    touch_middle("nested", nested);
    char *last = take(&outer, LARGE); /* site: last */
    MEMPROF_FREE(start);
    touch_middle("nested", nested);
    MEMPROF_FREE(start);
    touch_middle("outer_freed", nested);
    touch_middle("last", last);
    void *volatile fence = malloc(LARGE), *volatile stale = last;
    free(chunk);
    touch_middle("chunk_freed", stale);
    free(fence);
}

static KEPT void in_a_global(void)
{
    static char bytes[2 * LARGE];
    struct arena arena = {bytes + LARGE};
    char *piece = take(&arena, LARGE); /* site: global */
    touch_middle("global", piece);
}

static KEPT void misuse(void)
{
    char bytes[2] = {0}, *next = bytes;
    int size = 0;
    errno = EDOM;
    MEMPROF_ALLOC(next++, ++size);
    MEMPROF_FREE(next++);
    MEMPROF_ALLOC(NULL, 8);
    MEMPROF_ALLOC(bytes, -1);
    MEMPROF_ALLOC(MAP_FAILED, 8);
    MEMPROF_FREE(MAP_FAILED);
    MEMPROF_FREE(NULL);
    CHECK(next == bytes + 2 && size == 1 && errno == EDOM);
}

static KEPT void in_a_library(const char *path)
{
    char *(*library_take)(const char *) = dlsym(dlopen(path, RTLD_NOW), "strict_take");
    CHECK(library_take);
    touch_middle("strict", library_take(NULL));
}

int main(int count, char **arguments)
{
    if (count > 1)
        in_a_library(arguments[1]);
    misuse();
    in_a_mapping();
    in_a_block();
    in_a_global();
}
