/* Stores to the pages of one global, whose name is NAME. As a library, it offers walk(). */
#include <unistd.h>

#ifndef NAME
#define NAME pages
#endif

enum {
    PAGE = 4096,
    PAGES = 16
};

_Alignas(PAGE) volatile char NAME[PAGES][PAGE];
#ifdef PADDING
const char padding[PADDING] = {1};
#endif

void walk(void)
{
    for (int i = 0; i < PAGES; i++)
        NAME[i][0] = 1;
}

/* With an argument it waits for the end of its input, so that the recorder is not too late. */
int main(int argc, char **argv)
{
    walk();
    return argc > 1 && read(STDIN_FILENO, argv[1], 1) < 0;
}
