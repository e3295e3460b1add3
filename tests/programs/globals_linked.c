/* Uses the variables of globals_library.c, to which it is linked. */
#include "globals.h"

extern char copied[SIZE];
extern _Thread_local char library_tls[SIZE];
void touch_library(void);

int main(void)
{
    TOUCH("copied", copied);
    TOUCH_AT("tls_by_program", library_tls, SPOT + 8);
    touch_library();
    return 0;
}
