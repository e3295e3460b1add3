// Touches fresh pages from library code that is inlined, called or calling back. Each touch prints
// the label of the "site:" comment on the line that it belongs to, and its page.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <emmintrin.h>
#include <string_view>
#include <sys/mman.h>

#define KEPT __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

constexpr size_t PAGE = 4096;
volatile size_t length = 64;
volatile long sink;

template <typename T> KEPT T *fresh(const char *label)
{
    void *page = mmap(nullptr, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("%s %p\n", label, page);
    return static_cast<T *>(page);
}

INLINED long own_load(const long *at)
{
    return *at; // site: own
}

INLINED long count_in(std::atomic<long> *counter)
{
    return counter->fetch_add(1); // site: helper
}

KEPT size_t hash_of(const char *text)
{
    return std::hash<std::string_view>{}({text, length}); // site: tail_call
}

KEPT void run()
{
    using Counter = std::atomic<long>;
    sink = own_load(fresh<long>("own"));
    sink = count_in(fresh<Counter>("helper"));
    sink = fresh<Counter>("first")->fetch_add(1);  // site: first
    sink = fresh<Counter>("second")->fetch_add(1); // site: second
    long *values = fresh<long>("algorithm");
    sink = std::find(values, values + length, 0) - values;            // site: algorithm
    auto is_ended = [](const volatile char *text) { return !*text; }; // site: callback
    const char *texts[] = {fresh<char>("callback")};
    sink = std::any_of(texts, texts + (length > 0), is_ended);
    _mm_stream_si32(fresh<int>("intrinsic"), 1);       // site: intrinsic
    sink = strnlen(fresh<char>("called"), length) + 1; // site: called
    sink = hash_of(fresh<char>("tail_call"));
}

int main()
{
    run();
}
