/* Blocks from each of the C allocation functions, and what becomes of them over time. */
#define _GNU_SOURCE
#include "heap_touch.h"

#include <malloc.h>
#include <pthread.h>

struct order {
    long id, quantity;
    char note[240];
};

static KEPT void *checked(size_t size)
{
    void *block = malloc(size);
    CHECK(block);
    return block;
}

static inline __attribute__((always_inline)) void *inlined_wrapper(size_t count, size_t size)
{
    return checked(count * size);
}

KEPT struct order *book_new(size_t count)
{
    struct order *orders = inlined_wrapper(count, sizeof *orders); /* site: wrapped */
    orders[0].id = 1;
    return orders;
}

KEPT struct order *jump_to_malloc(size_t count)
{
    return malloc(count * sizeof(struct order)); /* site: tail_call */
}

KEPT struct order *jump_to_wrapper(size_t count)
{
    return checked(count * sizeof(struct order)); /* site: tail_call_to_wrapper */
}

static inline __attribute__((always_inline)) struct order *inlined_maker(void)
{
    return calloc(1, sizeof(struct order)); /* site: inlined */
}

KEPT char *get_bytes(size_t size)
{
    char *bytes = malloc(size); /* site: typed_wrapper */
    CHECK(bytes);
    return bytes;
}

static void *thread_routine(void *label)
{
    touch_middle(label, malloc(LARGE)); /* site: thread_routine */
    return NULL;
}

static void use_wrappers(const char *text)
{
    touch("wrapped", &book_new(64)[40].quantity);
    touch("tail_call", jump_to_malloc(1));
    touch("tail_call_to_wrapper", jump_to_wrapper(1));
    touch("inlined", inlined_maker());
    touch("typed_wrapper", get_bytes(100)); /* site: past_typed_wrapper */
    touch("strdup", strdup(text));          /* site: strdup */
    char *printed = NULL;
    CHECK(asprintf(&printed, "%s%s", text, text) > 0); /* site: asprintf */
    touch("asprintf", printed);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, thread_routine, "thread_routine"));
    CHECK(!pthread_join(thread, NULL));
}

static void use_each_function(void)
{
    touch_middle("malloc", malloc(LARGE));                    /* site: malloc */
    touch_middle("calloc", calloc(LARGE / 8, 8));             /* site: calloc */
    touch_middle("aligned_alloc", aligned_alloc(256, LARGE)); /* site: aligned_alloc */
    touch_middle("memalign", memalign(256, LARGE));           /* site: memalign */
    touch_middle("valloc", valloc(LARGE));                    /* site: valloc */
    touch_middle("array", reallocarray(NULL, LARGE / 8, 8));  /* site: array */
    void *block = NULL;
    CHECK(posix_memalign(&block, 256, LARGE) == 0); /* site: posix_memalign */
    touch_middle("posix_memalign", block);
    char *huge = malloc(64 << 20); /* site: huge */
    touch("huge", huge + (48 << 20));
}

static void reuse_an_address(void)
{
    for (int round = 0; round < 20; round++) {
        void *first = malloc(72); /* site: first_owner */
        touch("first_owner", first);
        free(first);
        void *second = malloc(72); /* site: second_owner */
        touch("second_owner", second);
        free(second);
    }
    void *volatile freed = malloc(72);
    free(freed);
    touch("untracked", freed);
}

static void resize(void)
{
    void *block = malloc(100); /* site: before_realloc */
    volatile size_t too_much = SIZE_MAX / 2;
    void *volatile same = block;
    CHECK(!realloc(block, too_much));
    touch("before_realloc", same);
    touch_middle("realloc", realloc(same, LARGE)); /* site: realloc */
}

static void map(void)
{
    char *pool = mmap(NULL, 4 * LARGE, WRITABLE, ANONYMOUS, -1, 0); /* site: mmap */
    touch("mmap", pool + 8);
    CHECK(munmap(pool + LARGE, LARGE) == 0);
    touch("mmap", pool + 3 * LARGE);
    char *hole = mmap(pool + LARGE, LARGE, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0); /* site: hole */
    touch("hole", hole);
    char *moved = mremap(hole, LARGE, 64 * LARGE, MREMAP_MAYMOVE); /* site: mremap */
    touch("mremap", moved + 63 * LARGE);
}

int main(int argc, char **argv)
{
    use_wrappers(argv[argc - 1]);
    use_each_function();
    reuse_an_address();
    resize();
    map();
    return 0;
}
