/* Faults once in each kind of global, and in the memory around them. argv[1] is a file to map. */
#include "globals.h"

#include <fcntl.h>
#include <pthread.h>

#ifndef IN_BSS
#define IN_BSS in_bss
#endif

char in_data[SIZE] = {1};
char IN_BSS[SIZE];
char large[256 * PAGE];
const char in_rodata[SIZE] = {1};
static char file_static[SIZE];
_Thread_local char in_tdata[SIZE] = {1};
_Thread_local char in_tbss[SIZE];

char aliased_storage_v2[SIZE];
extern char aliased[SIZE] __attribute__((alias("aliased_storage_v2")));

/* A symbol of 100 bytes with unnamed bytes after it, and a global one with a dot in its name. */
__asm__(".pushsection .data\n"
        ".balign 4096\n"
        ".globl before_gap\n"
        ".type before_gap, @object\n"
        ".size before_gap, 100\n"
        "before_gap: .zero 4096\n"
        ".globl package.table\n"
        ".type package.table, @object\n"
        ".size package.table, 12288\n"
        "package.table: .zero 12288\n"
        ".popsection");
extern char before_gap[];
extern char dotted[] __asm__("package.table");

static void touch_first_static(void)
{
    static char counts[SIZE];
    TOUCH("first_static", counts);
}

static void touch_second_static(void)
{
    static char counts[SIZE];
    TOUCH("second_static", counts);
}

static void *run_thread(void *unused)
{
    char local[SIZE];
    TOUCH("thread_tbss", in_tbss);
    TOUCH("thread_bss", large);
    TOUCH("thread_stack", local);
    return unused;
}

static void touch_mappings(const char *path)
{
    char local[SIZE];
    TOUCH("stack", local);
    char *block = malloc(SIZE);
    char *file = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
    char *anonymous = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!block || file == MAP_FAILED || anonymous == MAP_FAILED)
        abort();
    TOUCH("heap", block);
    TOUCH("file", file);
    TOUCH("anonymous", anonymous);
    free(block);
}

int main(int argc, char **argv)
{
    TOUCH("data", in_data);
    TOUCH("bss", IN_BSS);
    TOUCH_AT("large", large, 200 * PAGE + 8);
    TOUCH("rodata", in_rodata);
    TOUCH("file_static", file_static);
    TOUCH("tdata", in_tdata);
    TOUCH("tbss", in_tbss);
    TOUCH("alias", aliased_storage_v2);
    TOUCH("dotted", dotted);
    TOUCH_AT("first_byte", before_gap, 0);
    TOUCH_AT("last_byte", before_gap, 99);
    TOUCH_AT("gap", before_gap, 100);
    touch_first_static();
    touch_second_static();
    touch_mappings(argv[argc - 1]);
    pthread_t thread;
    return pthread_create(&thread, NULL, run_thread, NULL) || pthread_join(thread, NULL);
}
