/* Loads, runs and unloads each library of its arguments in turn. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*touch)(void) = NULL;
        if (!library)
            return 1;
        *(void **)&touch = dlsym(library, "touch_library");
        touch();
        dlclose(library);
    }
    return 0;
}
