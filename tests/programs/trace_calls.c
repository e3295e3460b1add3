/* System calls whose arguments are known. The first and the last mark them in a trace. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
    lseek(-7, -5000000000L, SEEK_END);
    (void)openat(AT_FDCWD, "/no/such/file", O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    (void)openat(77, "absent", O_WRONLY | O_TRUNC | O_NOFOLLOW);
    char *memory = mmap(NULL, 12288, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    mprotect(memory, 4096, PROT_READ | PROT_EXEC);
    madvise(memory, 8192, MADV_DONTNEED);
    lseek(-8, 1, SEEK_CUR);
    return 0;
}
