/* The loader's functions, through which a program can reach free without passing the shim.
 *
 * dlopen and dlsym go by their caller's address, for $ORIGIN and RTLD_NEXT. So they are passed on
 * by tail calls. */
#include "preload/channel.h"
#include "preload/real.h"
#include "preload/report.h"
#include "preload/shared/text.h"

EXPORTED void *dlopen(const char *path, int flags)
{
    /* Such a library binds to libc's functions, and may free any block. */
    if (path && flags & RTLD_DEEPBIND) {
        report_prepare();
        channel_close(HEAP_STOP_DEEPBIND);
    }
    TAIL_CALL return REAL(dlopen)(path, flags);
}

/* As ctypes does, a program may take free from libc's own handle. The shim's leads to the same. */
EXPORTED void *dlsym(void *handle, const char *name)
{
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || !real.shim.size ||
        !(text_after(name, "free") || text_after(name, "realloc")))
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
