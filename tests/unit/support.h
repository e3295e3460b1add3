/* cmocka, and what several unit tests share. */
#pragma once

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
/** A test that runs in an empty directory of its own. */
#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

#define assert_succeeds(call) assert_string_equal(message_of(call), "")
#define assert_contains(text, part) assert_non_null(strstr(text, part))

static inline const char *message_of(const struct error *error)
{
    return error ? error->message : "";
}

/** The directory is also the home and the cache, so that no test meets the user's store. */
static inline int scratch_enter(void **state)
{
    char *directory = string_copy(P_tmpdir "/memprof-test-XXXXXX");
    *state = directory;
    if (!mkdtemp(directory) || chdir(directory) < 0)
        return -1;
    return setenv("HOME", directory, 1) | setenv("XDG_CACHE_HOME", directory, 1) |
           unsetenv("MEMPROF_STORE_MB");
}

static inline int scratch_remove(const char *path, const struct stat *status, int type,
                                 struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    OWNED_MEMORY char *directory = *state;
    return chdir("/") | nftw(directory, scratch_remove, 16, FTW_DEPTH | FTW_PHYS);
}

/** Makes a new file: one that is mapped under the same name stays as it is. */
static inline void write_file(const char *path, const void *bytes, size_t size)
{
    unlink(path);
    OWNED_FD int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_true(file_write_all(fd, bytes, size));
}

/** Diverts stderr to a file in the current directory. Returns what stderr_collect() needs. */
static inline int stderr_divert(void)
{
    int saved = dup(STDERR_FILENO);
    OWNED_FD int file = open("stderr", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    dup2(file, STDERR_FILENO);
    return saved;
}

/** Restores stderr, and returns what was written meanwhile. The caller frees it. */
static inline char *stderr_collect(int saved)
{
    dup2(saved, STDERR_FILENO);
    close(saved);
    SCOPED(buffer) text = {0};
    assert_true(file_read_all("stderr", &text));
    return string_copy(buffer_text(&text));
}
