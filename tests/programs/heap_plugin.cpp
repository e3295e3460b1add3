// C++ for a C program to load, so that the C++ library arrives after the shim has started.
#include "heap_touch.h"

#include <new>
#include <pthread.h>

namespace
{

bool has_unwound;

struct Guard {
    ~Guard()
    {
        has_unwound = true;
    }
};

void *exit_thread(void *)
{
    Guard guard;
    pthread_exit(nullptr);
}

} // namespace

extern "C" char *plugin_run()
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, nullptr, exit_thread, nullptr));
    CHECK(!pthread_join(thread, nullptr) && has_unwound);
    volatile size_t too_much = SIZE_MAX / 4;
    try {
        touch("impossible", new char[too_much]);
    } catch (const std::bad_alloc &) {
        char *block = new char[LARGE]; /* site: plugin */
        touch_middle("plugin", block);
        return block;
    }
    return nullptr;
}
