#include "record/heap/untracked.h"

#include "base/buffer.h"

#define MOST_NAMES_TO_LIST 3

static const char *const causes[UNTRACKED_CAUSE_END] = {
    [HEAP_STOP_OTHER_LIBC] = "that needs glibc 2.17 or later",
    [HEAP_STOP_UNREACHABLE] =
        "it ran as another user, in another pid or IPC namespace, or with no /proc",
    [HEAP_STOP_NO_RING] = "other threads had all the rings that report allocations",
    [HEAP_STOP_NO_ROOM] = "tracking ended when the recorder fell seconds behind",
    [HEAP_STOP_SANDBOX] = "tracking ended when seccomp or prctl restricted it",
    [HEAP_STOP_MEMORY_LIMIT] = "there was no room for tracking, as under a limit on memory",
    [HEAP_STOP_UNSEEN_FREE] =
        "tracking ended when a library bypassed free, by RTLD_DEEPBIND or RTLD_NEXT",
    [UNTRACKED_STATIC] = "it is linked statically",
    [UNTRACKED_GO] = "Go has its own allocator, so blocks have holders but no allocation sites",
    [UNTRACKED_FOREIGN] = "it is a 32-bit program, or for another architecture",
    [UNTRACKED_NOT_PRELOADED] =
        "it is setuid, or started without memprof's LD_PRELOAD, as after chroot or seccomp",
    [UNTRACKED_BYPASSED] = "a malloc of its own is linked in",
    [UNTRACKED_OVERWRITTEN] = "it wrote over the memory through which allocations are reported",
};

void untracked_clear(struct untracked *untracked)
{
    for (size_t i = 0; i < COUNT_OF(untracked->programs); i++)
        vec_clear(&untracked->programs[i]);
}

void untracked_add(struct untracked *untracked, unsigned cause, const char *program)
{
    __auto_type names = &untracked->programs[cause];
    untracked->has_any = true;
    VEC_FOR(known, names) {
        if (*known == program)
            return;
    }
    if (names->count <= MOST_NAMES_TO_LIST)
        vec_push(names, program);
}

void untracked_tell(const struct untracked *untracked, struct notes *notes)
{
    for (size_t cause = 0; cause < COUNT_OF(causes); cause++) {
        SCOPED(buffer) list = {0};
        for (size_t i = 0; i < untracked->programs[cause].count; i++)
            buffer_printf(&list, "%s%s", i ? ", " : "",
                          i < MOST_NAMES_TO_LIST ? untracked->programs[cause].items[i] : "...");
        if (list.size)
            notes_warn(notes, "the heap is untracked in %s: %s", buffer_text(&list), causes[cause]);
    }
}
