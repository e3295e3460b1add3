/* A program whose names the tests overwrite in the binary. Each begins with "odd_" and has 24
 * bytes. */
#include <stdlib.h>

struct odd_type________________ {
    long odd_first_member________;
    char unused[120];
    long odd_second_member_______;
};

struct odd_type________________ odd_variable____________[4096];

__attribute__((noinline)) void odd_function____________(struct odd_type________________ *all)
{
    for (int i = 0; i < 4096; i++)
        all[i].odd_first_member________ +=
            all[i].odd_second_member_______ + 1; /* odd_comment_____________ */
}

int main(void)
{
    struct odd_type________________ *block = calloc(4096, sizeof *block);
    odd_function____________(block);
    odd_function____________(odd_variable____________);
    free(block);
    return 0;
}
