#include "preload/shared/program.h"

#include "preload/shared/kernel.h"
#include "preload/shared/text.h"

#include <limits.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's own limits. */
#define HEAD_BYTES 256
#define MAX_INTERPRETERS 4

/* Of the file that this code is linked into. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

union head {
    ElfW(Ehdr) elf;
    char text[HEAD_BYTES + 1];
};

/* To open a device can have effects. This also finds out whether the path can be read. */
static bool is_runnable(int directory, const char *path)
{
    struct stat status = {0};
    return kernel_call(SYS_newfstatat, directory, (long)path, (long)&status, AT_EMPTY_PATH) == 0 &&
           S_ISREG(status.st_mode) && status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

/* To close any descriptor of a file drops the process's record locks on it. */
static void close_unless_locked(long fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    if (kernel_call(SYS_fcntl, fd, F_OFD_GETLK, (long)&lock, 0) == 0 && lock.l_type != F_UNLCK &&
        lock.l_pid == kernel_call(SYS_getpid, 0, 0, 0, 0))
        kernel_call(SYS_fcntl, fd, F_SETFD, 0, 0);
    else
        kernel_close(fd);
}

static union head read_head(int directory, const char *path)
{
    union head head = {.text = {0}};
    long fd = !is_runnable(directory, path) ? -1 : *path ? kernel_open(directory, path) : directory;
    if (fd >= 0)
        kernel_call(SYS_pread64, fd, (long)head.text, HEAD_BYTES, 0);
    if (fd >= 0 && *path)
        close_unless_locked(fd);
    return head;
}

bool program_is_foreign(int directory, const char *path)
{
    union head head = read_head(directory, path);
    for (int i = 0; i < MAX_INTERPRETERS && text_after(head.text, "#!"); i++) {
        char *interpreter = head.text + 2;
        while (*interpreter == ' ' || *interpreter == '\t')
            interpreter++;
        interpreter[text_until(interpreter, " \t\n") - interpreter] = 0;
        head = read_head(AT_FDCWD, interpreter);
    }
    return text_after(head.text, ELFMAG) &&
           (head.elf.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
            head.elf.e_machine != __ehdr_start.e_machine);
}

bool command_is_foreign(const char *name)
{
    const char *name_end = text_until(name, "/"), *folder = environment_value(environ, "PATH=");
    if (*name_end)
        return program_is_foreign(AT_FDCWD, name);
    folder = folder ? folder : "/bin:/usr/bin";
    for (bool has_more = true; has_more; folder++) {
        const char *start = folder, *end = folder = text_until(folder, ":");
        has_more = *end;
        size_t size = (size_t)(end - start) + (size_t)(name_end - name) + sizeof "/";
        if (size > PATH_MAX)
            continue;
        char path[size], *next = path;
        while (start < end)
            *next++ = *start++;
        if (next > path)
            *next++ = '/';
        for (const char *letter = name; letter <= name_end; letter++)
            *next++ = *letter;
        if (is_runnable(AT_FDCWD, path))
            return program_is_foreign(AT_FDCWD, path);
    }
    return false;
}
