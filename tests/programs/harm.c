/* Does what the allocation shim could get in the way of. argv[1] names the scenario, which ends
 * with status 0 if it went as it does without memprof. */
#define _GNU_SOURCE
#include "heap_touch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define MB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static char **arguments; /* after the scenario's name */
static void *volatile kept;

static int is(const char *word)
{
    return strcmp(arguments[0], word) == 0;
}

static KEPT void once(void)
{
    touch_middle("once", malloc(LARGE)); /* site: once */
}

static KEPT void *far_below(void *unused)
{
    char room[4 * PAGE];
    kept = room;
    once();
    kept = NULL;
    return unused;
}

static void in_threads(void)
{
    pthread_t thread;
    far_below(NULL);
    CHECK(!pthread_create(&thread, NULL, far_below, NULL) && !pthread_join(thread, NULL));
}

/* More than a ring holds. */
static void churn(void)
{
    for (int i = 0; i < 100000; i++)
        free(kept = malloc(64));
}

static void await_child(pid_t child)
{
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Memory limits. */

static void set_limit(int resource, size_t bytes)
{
    CHECK(setrlimit(resource, &(struct rlimit){bytes, bytes}) == 0);
}

static size_t status_bytes(const char *key)
{
    char text[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    CHECK(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return strtoul(strstr(text, key) + strlen(key), NULL, 10) << 10;
}

static void print_size(void)
{
    free(kept = malloc(1));
    printf("%zu\n", status_bytes("VmSize:"));
}

/* The limit leaves half a megabyte more than the program needs by itself. */
static void tight_limit(void)
{
    size_t alone = strtoul(arguments[1], NULL, 10), wanted = 64 * MB;
    once();
    if (is("lock")) {
        set_limit(RLIMIT_MEMLOCK, alone + MB / 2);
        CHECK(getuid() || setuid(65534) == 0);
        CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
        return;
    }
    set_limit(RLIMIT_AS, alone + wanted + MB / 2);
    CHECK(is("mmap")      ? mmap(NULL, wanted, WRITABLE, ANONYMOUS, -1, 0) != MAP_FAILED
          : is("realloc") ? (kept = realloc(malloc(1), wanted)) != NULL
                          : (kept = malloc(wanted)) != NULL);
}

static void loose_limits(void)
{
    set_limit(RLIMIT_AS, 200 * MB);
    CHECK((kept = malloc(150 * MB)) != NULL);
    free(kept);
    CHECK((kept = malloc(SIZE_MAX / 4)) == NULL);
    CHECK(mlockall(MCL_CURRENT) == 0 && munlockall() == 0);
    once();
}

/* Sandboxes. */

#define NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define IF_CALL(name, action)                                                                      \
    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_##action)

static atomic_int is_restricted, churners;

static void *churn_throughout(void *unused)
{
    for (churn(), churners++; !is_restricted;)
        churn();
    churn();
    churners--;
    syscall(SYS_exit, 0);
    return unused;
}

static void sandbox(void)
{
    struct sock_filter rules[] = {NUMBER, IF_CALL(exit, ALLOW), IF_CALL(exit_group, ALLOW),
                                  IF_CALL(prctl, ALLOW),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog filter = {COUNT_OF(rules), rules};
    pthread_t thread;
    once();
    churn();
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (is("threads")) {
        CHECK(pthread_create(&thread, NULL, churn_throughout, NULL) == 0);
        while (!churners)
            continue;
    }
    CHECK(0 == (is("strict")   ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)
                : is("tsc")    ? prctl(PR_SET_TSC, PR_TSC_SIGSEGV)
                : is("filter") ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) ||
                                     prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                               : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                         SECCOMP_FILTER_FLAG_TSYNC, &filter)));
    is_restricted = 1;
    churn();
    while (churners)
        continue;
    syscall(SYS_exit, 0);
}

/* As libseccomp does, to see what the kernel has. */
static void sandbox_probe(void)
{
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1 && errno == EINVAL);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1 && errno == EFAULT);
    once();
}

static void sandbox_then_exec(void)
{
    struct sock_filter harsh[] = {NUMBER, IF_CALL(shmctl, KILL_PROCESS),
                                  IF_CALL(shmat, KILL_PROCESS),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    struct sock_filter no_copies[] = {NUMBER, IF_CALL(process_vm_readv, ERRNO | EPERM),
                                      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    struct sock_fprog filter = is("harsh") ? (struct sock_fprog){COUNT_OF(harsh), harsh}
                                           : (struct sock_fprog){COUNT_OF(no_copies), no_copies};
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    CHECK(execv(arguments[1], arguments + 1) == 0);
}

/* Coroutines, whose switch has no unwind rules. So a walk goes on above their stack. */

#define STACK_BYTES ((size_t)64 << 10)

static KEPT void on_coroutine(void)
{
    kept = malloc(LARGE); /* site: coroutine */
}

void run_on_stack(char *top, void (*function)(void));
#ifdef __aarch64__
__asm__(".text\n"
        "run_on_stack: .cfi_startproc\n"
        "stp x19, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset 30, -8\n"
        "mov x19, sp; mov sp, x0; blr x1; mov sp, x19\n"
        "ldp x19, x30, [sp], #16; ret; .cfi_endproc\n");

static void unmap_without_libc(void *page)
{
    register long number __asm__("x8") = SYS_munmap, size __asm__("x1") = PAGE;
    register void *start __asm__("x0") = page;
    __asm__ volatile("svc #0" : "+r"(start) : "r"(number), "r"(size) : "memory");
}
#else
__asm__(".text\n"
        "run_on_stack: .cfi_startproc\n"
        "push %rbx; .cfi_def_cfa_offset 16\n"
        "mov %rsp, %rbx; mov %rdi, %rsp; call *%rsi; mov %rbx, %rsp\n"
        "pop %rbx; ret; .cfi_endproc\n");

static void unmap_without_libc(void *page)
{
    long number = SYS_munmap;
    __asm__ volatile("syscall" : "+a"(number) : "D"(page), "S"(PAGE) : "rcx", "r11", "memory");
}
#endif

static atomic_int is_done;

static void *flicker(void *page)
{
    while (!is_done) {
        CHECK(mprotect(page, PAGE, PROT_NONE) == 0);
        CHECK(mprotect(page, PAGE, WRITABLE) == 0);
    }
    return NULL;
}

static void *coroutines(void *unused)
{
    char inside[2 * STACK_BYTES + PAGE];
    char *memory = is("inside") ? inside + -(uintptr_t)inside % PAGE
                                : mmap(NULL, 2 * STACK_BYTES, WRITABLE, ANONYMOUS, -1, 0);
    char *top = memory + STACK_BYTES;
    memset(top, 0, PAGE);
    /* What looks like a true frame. */
    *(void **)(top + sizeof(void *)) = is("stale") ? __builtin_return_address(0) : NULL;
    pthread_t thread;
    if (is("race")) {
        CHECK(pthread_create(&thread, NULL, flicker, top) == 0);
        for (int i = 0; i < 50000; i++, free(kept))
            run_on_stack(top, on_coroutine);
        is_done = 1;
        CHECK(pthread_join(thread, NULL) == 0);
    }
    run_on_stack(top, on_coroutine);
    if (is("unseen") || is("stale"))
        unmap_without_libc(top);
    else
        CHECK((is("inside") ? mprotect(top, PAGE, PROT_NONE) : munmap(top, PAGE)) == 0);
    run_on_stack(top, on_coroutine);
    CHECK(!is("inside") || mprotect(top, PAGE, WRITABLE) == 0);
    touch_middle("coroutine", kept);
    return unused;
}

static void coroutine(void)
{
    pthread_t thread;
    if (arguments[1])
        CHECK(!pthread_create(&thread, NULL, coroutines, NULL) && !pthread_join(thread, NULL));
    else
        coroutines(NULL);
}

/* Plug-ins, and other ways to free. */

static void plugin_new(void)
{
    void *plugin = dlopen(arguments[0], RTLD_LAZY);
    CHECK(plugin && !dlerror() && !dlsym(RTLD_DEFAULT, "_Znwm"));
    CHECK(((int (*)(void))dlsym(plugin, "count_own_blocks"))() == 2);
    once();
}

void __libc_free(
    void *block); /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The same address comes back from libc's own malloc, of which the shim does not hear. */
static void unseen_free(void)
{
    void *libc = dlopen("libc.so.6", RTLD_LAZY);
    void *plugin = is("deepbind")  ? dlopen(arguments[1], RTLD_LAZY | RTLD_DEEPBIND)
                   : is("dlmopen") ? dlmopen(LM_ID_BASE, arguments[1], RTLD_LAZY | RTLD_DEEPBIND)
                   : is("next")    ? dlopen(arguments[1], RTLD_LAZY)
                                   : NULL;
    void (*release)(void *) = plugin ? dlsym(plugin, is("next") ? "next_free" : "plugin_free")
                              : is("dlsym") ? dlsym(libc, "free")
                                            : __libc_free;
    void *(*allocate)(size_t) = dlsym(libc, "__libc_malloc");
    void *block = malloc(LARGE);
    uintptr_t address = (uintptr_t)block;
    release(block);
    CHECK((uintptr_t)(kept = allocate(LARGE)) == address);
    touch_middle("unknown", kept);
    once();
}

/* These go by their caller. */
static void loader(void)
{
    CHECK(dlopen(arguments[0], RTLD_LAZY) != NULL);
    CHECK(dlsym(RTLD_NEXT, "free") == dlsym(RTLD_DEFAULT, "free"));
    once();
}

/* Starts arguments[1] in each way, after a chroot to arguments[0] unless that is empty. */

static void start_by(int way)
{
    char *path = arguments[1], *words[] = {path, "word", NULL};
    char *name = strrchr(path, '/') + 1;
    switch (way) {
    case 0:
        execve(path, words, environ);
        break;
    case 1:
        execv(path, words);
        break;
    case 2:
        execvp(name, words);
        break;
    case 3:
        execvpe(name, words, environ);
        break;
    case 4:
        execl(path, path, "word", NULL);
        break;
    case 5:
        execlp(name, path, "word", NULL);
        break;
    case 6:
        execle(path, path, "word", NULL, environ);
        break;
    case 7:
        syscall(SYS_execve, path, words, environ);
        break;
    default:
        fexecve(open(path, O_RDONLY), words, environ);
    }
    _exit(1);
}

static void start(void)
{
    char *words[] = {arguments[1], "word", NULL};
    pid_t child = 0;
    CHECK(is("") || chroot(arguments[0]) == 0);
    for (int way = 0; way < 9; way++) {
        if ((child = fork()) == 0)
            start_by(way);
        await_child(child);
    }
    CHECK(posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0);
    await_child(child);
    CHECK(posix_spawnp(&child, strrchr(words[0], '/') + 1, NULL, NULL, words, environ) == 0);
    await_child(child);
    CHECK(system("") == 0); /* NOLINT(cert-env33-c): it is what is tested */
    if (is(""))
        CHECK(execl("/proc/self/exe", "harm", "once", NULL) == 0);
}

/* What starting a program must not change in the starter. */
static void starter(void)
{
    char *words[] = {arguments[0], NULL};
    pid_t child = 0;
    CHECK(execve((char *)PAGE, words, environ) == -1 && errno == EFAULT); /* NOLINT: on purpose */
    struct flock lock = {.l_type = F_RDLCK};
    int fd = open(words[0], O_RDONLY);
    CHECK(fcntl(fd, F_SETLK, &lock) == 0);
    CHECK(posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0);
    await_child(child);
    lock.l_type = F_WRLCK;
    CHECK(fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_RDLCK);

    /* NOLINTBEGIN: as sandboxes' launchers do */
    if ((child = vfork()) == 0) {
        struct sock_filter all = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        _exit(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &all}) ||
              execv(words[0], words));
    }
    /* NOLINTEND */
    await_child(child);
    once();
    CHECK(execl("/proc/self/exe", "harm", "once", NULL) == 0);
}

/* More processes than there are rings. */
static void crowd(void)
{
    int started[2], release[2];
    char byte = 0;
    CHECK(pipe(started) == 0 && pipe(release) == 0);
    for (int i = 0; i < 530; i++) {
        if (fork() == 0) {
            free(kept = malloc(1));
            _exit(close(release[1]) || write(started[1], "", 1) != 1 || read(release[0], &byte, 1));
        }
        CHECK(read(started[0], &byte, 1) == 1);
    }
    CHECK(close(release[1]) == 0);
    for (int status = 0; wait(&status) > 0;)
        CHECK(status == 0);
    once();
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(once),         SCENARIO(print_size), SCENARIO(tight_limit),
                     SCENARIO(loose_limits), SCENARIO(sandbox),    SCENARIO(sandbox_probe),
                     SCENARIO(coroutine),    SCENARIO(plugin_new), SCENARIO(sandbox_then_exec),
                     SCENARIO(unseen_free),  SCENARIO(loader),     SCENARIO(start),
                     SCENARIO(in_threads),   SCENARIO(starter),    SCENARIO(crowd)};
    arguments = argv + 2;
    for (size_t i = 0; argc > 1 && i < COUNT_OF(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
