#include "binary/store.h"
#include "fake_elf.h"
#include "support.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define DIRECTORY "memprof/store"
#define KB ((size_t)1024)
#define NOBODY 65534

static struct file_identity identity_of(char letter)
{
    return (struct file_identity){IDENTITY_BUILD_ID, 1, .bytes = {(uint8_t)letter}};
}

static void keep(struct store *store, char letter, size_t size)
{
    SCOPED(buffer) file = fake_elf(letter);
    buffer_repeat(&file, letter, size - file.size);
    struct file_identity identity = identity_of(letter);
    store_keep(store, &identity, STORE_BINARY, (struct span){file.bytes, file.size});
}

static size_t kept_size(const struct store *store, char letter)
{
    struct file_identity identity = identity_of(letter);
    OWNED(elf_file) *file = store_open(store, &identity, STORE_BINARY);
    return file ? file->contents.size : 0;
}

static void set_last_use(char letter, time_t seconds)
{
    OWNED_MEMORY char *path = string_format(DIRECTORY "/%02x", letter);
    const struct timespec times[] = {{seconds, 0}, {seconds, 0}};
    assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
}

static void assert_child_succeeds(void)
{
    int status = -1;
    wait(&status);
    assert_int_equal(status, 0);
}

TEST(an_entry_is_found_by_identity_and_role)
{
    OWNED(store) *store = store_new();
    keep(store, 'a', 20 * KB);
    assert_int_equal(kept_size(store, 'a'), 20 * KB);
    assert_int_equal(kept_size(store, 'b'), 0);
    struct file_identity identity = identity_of('a');
    assert_null(store_open(store, &identity, STORE_DEBUG_FILE));
    identity.kind = IDENTITY_CONTENT_HASH;
    assert_null(store_open(store, &identity, STORE_BINARY));

    struct stat status;
    assert_int_equal(stat(DIRECTORY, &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
}

TEST(a_stripped_copy_does_not_replace_its_original)
{
    OWNED(store) *store = store_new();
    keep(store, 'a', 20 * KB);
    keep(store, 'a', 30 * KB);
    keep(store, 'a', 25 * KB);
    assert_int_equal(kept_size(store, 'a'), 30 * KB);
}

TEST(past_the_limit_the_entry_used_longest_ago_goes)
{
    setenv("MEMPROF_STORE_MB", "1", 1);
    OWNED(store) *store = store_new();
    keep(store, 'a', 400 * KB);
    keep(store, 'b', 400 * KB);
    set_last_use('a', 1000);
    set_last_use('b', 2000);
    keep(store, 'a', 400 * KB);
    keep(store, 'c', 400 * KB);
    store_trim(store);
    assert_int_equal(kept_size(store, 'a'), 400 * KB);
    assert_int_equal(kept_size(store, 'b'), 0);
    assert_int_equal(kept_size(store, 'c'), 400 * KB);
}

TEST(a_file_over_the_limit_displaces_nothing)
{
    setenv("MEMPROF_STORE_MB", "1", 1);
    OWNED(store) *store = store_new();
    keep(store, 'a', 400 * KB);
    int saved = stderr_divert();
    keep(store, 'b', 1025 * KB);
    OWNED_MEMORY char *warnings = stderr_collect(saved);
    store_trim(store);
    assert_contains(warnings, "MEMPROF_STORE_MB");
    assert_int_equal(kept_size(store, 'a'), 400 * KB);
    assert_int_equal(kept_size(store, 'b'), 0);
}

TEST(concurrent_writers_see_only_whole_entries)
{
    const int writers = 4;
    const char *const letters = "abcdefghijklmnop";
    OWNED(store) *store = store_new();
    for (int i = 0; i < writers; i++) {
        if (fork() != 0)
            continue;
        for (const char *letter = letters; *letter; letter++) {
            keep(store, *letter, 500 * KB);
            if (kept_size(store, *letter) != 500 * KB)
                _exit(1);
        }
        _exit(0);
    }
    for (int i = 0; i < writers; i++)
        assert_child_succeeds();
    glob_t files;
    assert_int_equal(glob(DIRECTORY "/*", 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, strlen(letters));
    globfree(&files);
}

TEST(a_read_only_home_costs_one_warning)
{
    unsetenv("XDG_CACHE_HOME");
    OWNED(store) *store = store_new();
    int saved = stderr_divert();
    assert_int_equal(chmod(".", 0555), 0);
    if (fork() == 0) {
        /* Permissions do not stop root. */
        if (geteuid() == 0 && setuid(NOBODY) < 0)
            _exit(1);
        keep(store, 'a', 20 * KB);
        keep(store, 'b', 20 * KB);
        store_trim(store);
        _exit(0);
    }
    assert_child_succeeds();
    assert_int_equal(chmod(".", 0700), 0);
    OWNED_MEMORY char *warnings = stderr_collect(saved);
    assert_contains(warnings, "/.cache/memprof/store (Permission denied)");
    assert_string_equal(warnings + strcspn(warnings, "\n"), "\n");
    assert_int_equal(kept_size(store, 'a'), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_entry_is_found_by_identity_and_role),
        SCRATCH_TEST(a_stripped_copy_does_not_replace_its_original),
        SCRATCH_TEST(past_the_limit_the_entry_used_longest_ago_goes),
        SCRATCH_TEST(a_file_over_the_limit_displaces_nothing),
        SCRATCH_TEST(concurrent_writers_see_only_whole_entries),
        SCRATCH_TEST(a_read_only_home_costs_one_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
