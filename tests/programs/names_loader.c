/* Usage: names_loader LIBRARY unlink|memfd|closed_memfd
 *
 * Loads names_walker.c as a library that then has no path, and calls it. It prints a line, and ends
 * with its input. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    char path[PATH_MAX];
    int copy = strstr(argv[2], "memfd") ? memfd_create("plugin", 0) : -1;
    if (copy >= 0) {
        sendfile(copy, open(argv[1], O_RDONLY), NULL, INT_MAX);
        unlink(argv[1]);
        snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    }
    int free_before = dup(0);
    close(free_before);
    void *library = dlopen(copy >= 0 ? path : argv[1], RTLD_NOW);
    unlink(argv[1]);
    if (!library || dup(0) != free_before)
        return 1;
    if (strcmp(argv[2], "closed_memfd") == 0)
        close(copy);
    ((void (*)(void))dlsym(library, "walk"))();
    return puts("loaded") < 0 || fflush(stdout) || read(STDIN_FILENO, path, 1) < 0;
}
