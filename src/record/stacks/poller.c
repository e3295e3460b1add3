#include "record/stacks/poller.h"

#include "base/clock.h"
#include "binary/binary.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

/* A thread's locals have no names for about this long after it blocks, and before it wakes. */
#define POLL_NS (2 * NS_PER_MS)
#define IDLE_NS (100 * NS_PER_MS)
/* Polling gets at most one part in this of a CPU. */
#define TIME_SHARE 50
/* Reading maps the pages that the thread has not touched, so little is read. */
#define COPIED_PAGES 3
#define MAX_WAITING_STACKS 2048
#define LINE_BYTES 256

struct polled_thread {
    uint32_t tid;
    int schedstat, syscall; /* -1 once polling has failed */
    uint64_t deadline_ns;
    struct polled_times times;
    char turns[LINE_BYTES]; /* its schedstat when the last stack was read, which any run changes */
    bool is_blocked;        /* since then */
    VEC(struct blocked_stack) stacks; /* that have not been taken */
};

struct poller {
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* for the rest, and for each polled thread */
    pthread_cond_t wake;
    bool is_stopping;
    VEC(struct polled_thread *) threads;
};

struct poller *poller_new(void)
{
    struct poller *poller = NEW(struct poller);
    *poller = (struct poller){.lock = PTHREAD_MUTEX_INITIALIZER};
    clock_cond_init(&poller->wake);
    return poller;
}

void poller_free(struct poller *poller)
{
    if (!poller)
        return;
    pthread_mutex_lock(&poller->lock);
    poller->is_stopping = true;
    pthread_cond_signal(&poller->wake);
    pthread_mutex_unlock(&poller->lock);
    if (poller->has_thread)
        pthread_join(poller->thread, NULL);
    pthread_cond_destroy(&poller->wake);
    vec_clear(&poller->threads);
    free(poller);
}

static void stop_polling(struct polled_thread *thread)
{
    if (thread->schedstat >= 0)
        close(thread->schedstat);
    if (thread->syscall >= 0)
        close(thread->syscall);
    thread->schedstat = thread->syscall = -1;
}

static bool read_line(int fd, char line[LINE_BYTES])
{
    ssize_t size = pread(fd, line, LINE_BYTES - 1, 0);
    line[MAX(size, 0)] = '\0';
    return size > 0;
}

/* The line is "running", or ends with the stack pointer and the pc. */
static bool parse_registers(char *line, struct blocked_stack *stack)
{
    uint64_t *const registers[] = {&stack->pc, &stack->sp};
    for (size_t i = 0; i < COUNT_OF(registers); i++) {
        char *space = strrchr(line, ' ');
        if (!space)
            return false;
        *registers[i] = strtoull(space, NULL, 16);
        *space = '\0';
    }
    return stack->sp && stack->pc;
}

/* Page by page, since the stack may end sooner. */
static void copy_stack(uint32_t tid, struct blocked_stack *stack)
{
    struct iovec pages[COPIED_PAGES];
    uint64_t at = stack->sp;
    for (size_t i = 0; i < COPIED_PAGES; i++) {
        uint64_t end = LEAST_PAGE_DOWN(at) + LEAST_PAGE_BYTES;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
        pages[i] = (struct iovec){(void *)at, end - at};
        at = end;
    }
    struct iovec copy = {buffer_room(&stack->bytes, at - stack->sp), at - stack->sp};
    ssize_t size = process_vm_readv((pid_t)tid, &copy, 1, pages, COPIED_PAGES, 0);
    stack->bytes.size = (size_t)MAX(size, 0);
}

/* False if the thread cannot be polled. */
static bool look_for_new_stack(struct polled_thread *thread)
{
    char line[LINE_BYTES];
    struct blocked_stack stack = {0};
    thread->is_blocked = false;
    if (thread->stacks.count == MAX_WAITING_STACKS || !read_line(thread->syscall, line))
        return false;
    if (!parse_registers(line, &stack))
        return true;
    stack.first_ns = stack.last_ns = clock_now_ns();
    copy_stack(thread->tid, &stack);
    thread->is_blocked = read_line(thread->schedstat, line) && strcmp(line, thread->turns) == 0;
    if (thread->is_blocked)
        vec_push(&thread->stacks, stack);
    else
        buffer_clear(&stack.bytes);
    return true;
}

static bool poll_thread(struct polled_thread *thread, uint64_t now)
{
    char turns[LINE_BYTES];
    /* A kernel that keeps no such counts shows zeros. */
    if (!read_line(thread->schedstat, turns) || strcmp(turns, "0 0 0\n") == 0)
        return false;
    if (thread->is_blocked && strcmp(turns, thread->turns) == 0) {
        *(thread->stacks.count ? &vec_last(&thread->stacks)->last_ns : &thread->times.blocked_ns) =
            now;
    } else {
        memcpy(thread->turns, turns, sizeof turns);
        if (!look_for_new_stack(thread))
            return false;
    }
    thread->times.first_ns = thread->times.first_ns ? thread->times.first_ns : now;
    thread->times.last_ns = now;
    return true;
}

static void *poll_threads(void *context)
{
    struct poller *poller = context;
    pthread_mutex_lock(&poller->lock);
    while (!poller->is_stopping) {
        uint64_t cpu_ns = clock_thread_cpu_ns(), wait_ns = IDLE_NS;
        VEC_FOR(thread, &poller->threads) {
            uint64_t now = clock_now_ns();
            if ((*thread)->schedstat < 0 || now > (*thread)->deadline_ns)
                continue;
            wait_ns = POLL_NS;
            if (!poll_thread(*thread, now))
                stop_polling(*thread);
        }
        wait_ns = MAX(wait_ns, TIME_SHARE * (clock_thread_cpu_ns() - cpu_ns));
        clock_cond_wait(&poller->wake, &poller->lock, MIN(wait_ns, IDLE_NS));
    }
    pthread_mutex_unlock(&poller->lock);
    return NULL;
}

static int open_task_file(uint32_t pid, uint32_t tid, const char *name)
{
    OWNED_MEMORY char *path = string_format("/proc/%u/task/%u/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

struct polled_thread *poller_add(struct poller *poller, uint32_t pid, uint32_t tid,
                                 uint64_t deadline_ns)
{
    struct polled_thread *thread = NEW(struct polled_thread);
    *thread =
        (struct polled_thread){tid, open_task_file(pid, tid, "schedstat"),
                               open_task_file(pid, tid, "syscall"), .deadline_ns = deadline_ns};
    if (thread->schedstat < 0 || thread->syscall < 0)
        stop_polling(thread);
    pthread_mutex_lock(&poller->lock);
    vec_push(&poller->threads, thread);
    pthread_cond_signal(&poller->wake);
    pthread_mutex_unlock(&poller->lock);
    if (!poller->has_thread)
        poller->has_thread = pthread_create(&poller->thread, NULL, poll_threads, poller) == 0;
    return thread;
}

void poller_prolong(struct poller *poller, struct polled_thread *thread, uint64_t deadline_ns)
{
    pthread_mutex_lock(&poller->lock);
    if (clock_now_ns() > thread->deadline_ns)
        pthread_cond_signal(&poller->wake);
    thread->deadline_ns = deadline_ns;
    pthread_mutex_unlock(&poller->lock);
}

void poller_remove(struct poller *poller, struct polled_thread *thread)
{
    pthread_mutex_lock(&poller->lock);
    for (size_t i = poller->threads.count; i-- > 0;) {
        if (poller->threads.items[i] == thread)
            vec_remove(&poller->threads, i, 1);
    }
    pthread_mutex_unlock(&poller->lock);
    stop_polling(thread);
    VEC_FOR(stack, &thread->stacks)
        buffer_clear(&stack->bytes);
    vec_clear(&thread->stacks);
    free(thread);
}

bool poller_take(struct poller *poller, struct polled_thread *thread, uint64_t time_ns,
                 struct blocked_stack *stack)
{
    pthread_mutex_lock(&poller->lock);
    bool has_next = thread->stacks.count && thread->stacks.items->first_ns <= time_ns;
    if (has_next) {
        *stack = thread->stacks.items[0];
        thread->times.blocked_ns = stack->last_ns;
        vec_remove(&thread->stacks, 0, 1);
    }
    pthread_mutex_unlock(&poller->lock);
    return has_next;
}

struct polled_times poller_times(struct poller *poller, const struct polled_thread *thread)
{
    pthread_mutex_lock(&poller->lock);
    struct polled_times times = thread->times;
    pthread_mutex_unlock(&poller->lock);
    return times;
}
