/* A library whose copies differ only in the name of TABLE. */
#include "globals.h"

#ifndef TABLE
#define TABLE library_bss
#endif

char TABLE[16 * SIZE];
char library_data[SIZE] = {1};
char copied[SIZE] = {1};
static char library_static[SIZE];
_Thread_local char library_tls[SIZE];
static _Thread_local char library_static_tls[SIZE];

void touch_library(void);

void touch_library(void)
{
    TOUCH("library_bss", TABLE);
    TOUCH("library_data", library_data);
    TOUCH("library_static", library_static);
    TOUCH("library_tls", library_tls);
    TOUCH("library_static_tls", library_static_tls);
    TOUCH("copied_by_library", copied);
}
