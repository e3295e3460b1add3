/* Touches a known number of pages through each holder.
 *
 * -DAFTER is a later version: `left` and `right` have swapped their lines, `moved` has another
 * allocation site, and the fourth array has another name. */
#include <cstdlib>
#include <sys/mman.h>

#define KEPT __attribute__((noinline))

struct Page {
    long first, rest[511];
};

enum {
    MOST = 1024,
    LARGER = 2048
};

static KEPT Page *checked(Page *pages)
{
    if (!pages)
        abort();
    madvise(pages, MOST * sizeof *pages, MADV_NOHUGEPAGE);
    return pages;
}

static KEPT Page *new_pages(size_t count)
{
    Page *pages = static_cast<Page *>(aligned_alloc(sizeof(Page), count * sizeof(Page)));
    return checked(pages);
}

static KEPT void touch(Page *pages, int count)
{
    for (int i = 1; i <= count; i++)
        pages[i].first = i;
}

int main()
{
#ifdef AFTER
    Page *right = new_pages(MOST);
    Page *left = new_pages(MOST);
    Page *moved = static_cast<Page *>(aligned_alloc(sizeof(Page), MOST * sizeof(Page)));
    Page *renamed = new_pages(LARGER);
    checked(moved);
    touch(renamed, 41);
    touch(left, 11);
    touch(right, 21);
    touch(moved, 31);
#else
    Page *left = new_pages(MOST);
    Page *right = new_pages(MOST);
    Page *moved = new_pages(MOST);
    Page *fourth = new_pages(LARGER);
    touch(fourth, 40);
    touch(left, 10);
    touch(right, 20);
    touch(moved, 30);
#endif
    return 0;
}
