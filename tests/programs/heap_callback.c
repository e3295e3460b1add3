/* Allocates in a function that libc calls, in two threads, with nothing that an old glibc lacks. */
#include "heap_touch.h"

#include <pthread.h>

static KEPT int compare(const void *a, const void *b)
{
    touch_middle("compare", malloc(LARGE)); /* site: compare */
    return *(const char *)a - *(const char *)b;
}

static KEPT void *sort(void *letters)
{
    qsort(letters, 2, 1, compare);
    return NULL;
}

int main(void)
{
    char letters[] = "ba";
    pthread_t thread;
    sort(letters);
    return pthread_create(&thread, NULL, sort, letters) || pthread_join(thread, NULL);
}
