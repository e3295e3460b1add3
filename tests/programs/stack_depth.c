/* Touches one page under a small recursion, one under a deep one, and one in a large frame. */
#define PAGE 4096

_Alignas(PAGE) char pages[3][PAGE];

/* NOLINTNEXTLINE(misc-no-recursion): the shape under test */
__attribute__((noinline)) static void descend(int depth, int page)
{
    volatile char padding[1000];
    padding[0] = 0;
    if (depth)
        descend(depth - 1, page);
    else
        pages[page][0] = padding[0];
    padding[1] = 0;
}

__attribute__((noinline)) static void large_frame(void)
{
    volatile char padding[100000];
    padding[0] = 0;
    pages[2][0] = padding[0];
}

int main(int argc, char **argv)
{
    (void)argv;
    descend(2 * argc, 0);
    descend(100 * argc, 1);
    large_frame();
    return pages[0][0];
}
