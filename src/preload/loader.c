/* The loader's functions, through which a program can reach free without passing the shim, or
 * load a library that the recorder cannot open later.
 *
 * dlopen and dlsym go by their caller's address, for $ORIGIN and RTLD_NEXT. So they are passed on
 * by tail calls. */
#include "preload/channel.h"
#include "preload/real.h"
#include "preload/report.h"
#include "preload/shared/text.h"

/* A program that unpacks a library may unlink it, or close its memfd, as soon as it is loaded. */
static bool may_vanish(const char *path, int flags)
{
    if (flags & RTLD_NOLOAD || text_after(path, "/usr/") || text_after(path, "/lib"))
        return false;
    while (*path && *path != '/')
        path++;
    return *path;
}

static void prepare_loading(const char *path, int flags)
{
    if (path && may_vanish(path, flags)) {
        report_prepare();
        channel_offer_library(path);
    }
    /* Such a library binds to libc's functions, and may free any block. */
    if (path && flags & RTLD_DEEPBIND) {
        report_prepare();
        channel_close(HEAP_STOP_UNSEEN_FREE);
    }
}

EXPORTED void *dlopen(const char *path, int flags)
{
    prepare_loading(path, flags);
    TAIL_CALL return REAL(dlopen)(path, flags);
}

/* Another namespace has a heap of its own. */
EXPORTED void *dlmopen(Lmid_t space, const char *path, int flags)
{
    prepare_loading(path, space == LM_ID_BASE ? flags : flags & ~RTLD_DEEPBIND);
    TAIL_CALL return REAL(dlmopen)(space, path, flags);
}

static bool ends_blocks(const char *name)
{
    const char *rest = text_after(name, "free");
    rest = rest ? rest : text_after(name, "realloc");
    return rest && !*rest;
}

/* The program's next free is the shim's, and an allocator's is its own affair. */
static void check_caller(uint64_t caller)
{
    report_prepare();
    if (!program_holds(caller) && !code_range_holds(real.allocator, caller))
        channel_close(HEAP_STOP_UNSEEN_FREE);
}

/* As ctypes does, a program may take free from libc's own handle. The shim's leads to the same. */
EXPORTED void *dlsym(void *handle, const char *name)
{
    if (handle == RTLD_NEXT && ends_blocks(name))
        check_caller((uintptr_t)__builtin_return_address(0));
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || !real.shim.size || !ends_blocks(name))
        TAIL_CALL return REAL(dlsym)(handle, name);
    void *found = real.dlsym(handle, name);
    if (found == real.free || found == real.realloc)
        return found == real.free ? (void *)free : (void *)realloc;
    return found;
}

EXPORTED int dlclose(void *handle)
{
    int result = REAL(dlclose)(handle);
    report_unload();
    return result;
}
