/* Touches TABLE in a child, which then runs the arguments, and afterwards in the parent. */
#include "globals.h"

#include <sys/wait.h>

#ifndef TABLE
#define TABLE table
#endif

char TABLE[SIZE];

int main(int argc, char **argv)
{
    int status = 0;
    if (argc > 1 && fork() == 0) {
        TOUCH("child", TABLE);
        execv(argv[1], argv + 1);
        abort();
    }
    wait(&status);
    TOUCH(argc > 1 ? "parent" : "executed", TABLE);
    return status != 0;
}
