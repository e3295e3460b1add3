// Threads read each other's locals. Each reader<NAME> reads only the array of that name, and all
// the arrays of one scene take the same bytes of the stack in turn.
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <functional>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum {
    N = 1 << 15
};
volatile long sink;

// The bodies differ, so that no compiler folds them.
#define READER(name, salt)                                                                         \
    KEPT void read_##name(const long *values, unsigned steps)                                      \
    {                                                                                              \
        long sum = 0;                                                                              \
        for (unsigned i = 0; i < steps; i++)                                                       \
            sum += ((const volatile long *)values)[(i * 40503 + (salt)) % N];                      \
        sink = sum;                                                                                \
    }

READER(first, 1)
READER(second, 2)
READER(beside, 3)
READER(nested, 4)
READER(slow, 5)
READER(quick, 6)
READER(left, 7)
READER(right, 8)

#ifdef __OPTIMIZE__
const unsigned LONG = 60000000;
#else
const unsigned LONG = 25000000;
#endif

// The recorder starts to watch a thread some time after that has started another. Once it does,
// it has that thread's files open.
KEPT void await_watch()
{
    std::thread([] {}).join();
    char wanted[64], path[64], target[64];
    snprintf(wanted, sizeof wanted, "/proc/%d/task/%d/syscall", getpid(), gettid());
    for (int tries = 0; tries < 2000; tries++, usleep(5000)) {
        for (int fd = 0; fd < 1024; fd++) {
            snprintf(path, sizeof path, "/proc/%d/fd/%d", getppid(), fd);
            ssize_t length = readlink(path, target, sizeof target);
            if (length > 0 && strncmp(target, wanted, length) == 0)
                return;
        }
    }
}

static void *start_first(void *values)
{
    read_first(static_cast<long *>(values), LONG);
    return nullptr;
}

KEPT void joins_pthread()
{
    long first[N] = {};
    pthread_t thread;
    pthread_create(&thread, nullptr, start_first, first);
    pthread_join(thread, nullptr);
}

KEPT void joins_thread()
{
    long second[N] = {};
    std::thread(read_second, second, LONG).join();
}

KEPT void works_too()
{
    long beside[N] = {};
    await_watch();
    std::thread other(read_beside, beside, LONG);
    read_beside(beside, LONG);
    other.join();
}

KEPT void is_no_main_thread()
{
    long nested[N] = {};
    await_watch();
    std::thread(read_nested, nested, LONG).join();
}

struct pool {
    std::mutex lock;
    std::condition_variable changed;
    std::function<void()> job;
    bool is_ending = false;

    void serve()
    {
        std::unique_lock<std::mutex> held(lock);
        while (changed.wait(held, [&] { return job || is_ending; }), !is_ending) {
            job();
            job = nullptr;
            changed.notify_all();
        }
    }

    void run(std::function<void()> next)
    {
        std::unique_lock<std::mutex> held(lock);
        is_ending = !next;
        job = std::move(next);
        changed.notify_all();
        changed.wait(held, [&] { return !job; });
    }
};

KEPT void computes_alone()
{
    long slow[N] = {};
    read_slow(slow, LONG / 100);
}

// Its thread all but never runs in this frame.
KEPT void waits_briefly(pool &workers)
{
    long quick[N];
    workers.run([&] { read_quick(quick, LONG / 200); });
}

KEPT void take_turns()
{
    pool workers;
    std::thread worker(&pool::serve, &workers);
    for (int round = 0; round < 100; round++) {
        computes_alone();
        waits_briefly(workers);
    }
    workers.run(nullptr);
    worker.join();
}

KEPT void region_left()
{
    long left[N];
#pragma omp parallel num_threads(2)
    {
        read_left(left, LONG / 200);
        sink = 0;
    }
}

KEPT void region_right()
{
    long right[N];
#pragma omp parallel num_threads(2)
    {
        read_right(right, LONG / 200);
        sink = 1;
    }
}

int main()
{
    await_watch();
    joins_pthread();
    joins_thread();
    std::thread(is_no_main_thread).join();
    std::thread(works_too).join();
    take_turns();
    for (int round = 0; round < 100; round++) {
        region_left();
        region_right();
    }
}
