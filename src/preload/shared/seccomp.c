#include "preload/shared/seccomp.h"

#include "preload/shared/kernel.h"

/* It adds the numbers on the lines "Seccomp:" and "Seccomp_filters:". */
long seccomp_depth(void)
{
    static const char key[] = "\nSeccomp";
    long fd = kernel_open(AT_FDCWD, "/proc/self/status");
    if (fd < 0)
        return fd;
    char bytes[1024] = {0};
    long sum = 0, number = 0, size = 0;
    size_t matched = 0;
    while ((size = kernel_call(SYS_read, fd, (long)bytes, sizeof bytes, 0)) > 0) {
        for (const char *byte = bytes; byte < bytes + size; byte++) {
            if (*byte == '\n') {
                sum += number;
                number = 0;
                matched = 1;
            } else if (key[matched]) {
                matched = *byte == key[matched] ? matched + 1 : 0;
            } else if (*byte >= '0' && *byte <= '9') {
                number = number * 10 + (*byte - '0');
            }
        }
    }
    kernel_close(fd);
    return size < 0 ? size : sum;
}
