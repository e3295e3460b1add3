// A plug-in with operators of its own, for a C program to load.
#include <cstdlib>
#include <dlfcn.h>
#include <new>

static int own_blocks;

__attribute__((noinline)) void *operator new(std::size_t size)
{
    own_blocks++;
    return std::malloc(size);
}

__attribute__((noinline)) void operator delete(void *block) noexcept
{
    std::free(block);
}

// The C++ library's operator for arrays calls the plug-in's.
extern "C" int count_own_blocks()
{
    own_blocks = 0;
    operator delete(operator new(1));
    operator delete[](operator new[](1));
    return own_blocks;
}

extern "C" void plugin_free(void *block)
{
    std::free(block);
}

extern "C" void next_free(void *block)
{
    reinterpret_cast<void (*)(void *)>(dlsym(RTLD_NEXT, "free"))(block);
}
