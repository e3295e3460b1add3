/* Measures where cpu-clock samples land in loops that wait for one access. Address recovery
 * assumes that they land on the instruction after it. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORDS (UINT64_C(1) << 25)
#define ROUNDS (UINT64_C(1) << 23)
#define PAGE 4096
#define RING_BYTES (64L * PAGE)
#define PERIOD_NS 250000
#define MAX_LOOP_BYTES 64

/* A loop over `words` (rdi), `rounds` (rsi) times, with a new random index in rdx each time. */
#define LOOP(name, access, rest)                                                                   \
    void name(uint64_t *words, uint64_t rounds);                                                   \
    extern const char name##_access[], name##_after[];                                             \
    __asm__(".text; .p2align 6\n" #name ": xor %eax, %eax; mov $1, %ecx\n"                         \
            "1: imul $1664525, %ecx, %ecx; add $1013904223, %ecx\n"                                \
            "mov %ecx, %edx; shr $7, %edx\n" #name "_access: " access "\n" #name "_after:\n" rest  \
            "\nadd %rax, %r8; xor %r8, %r9; dec %rsi; jnz 1b; ret")

LOOP(chase, "mov (%rdi,%rax,8), %rax", "");
LOOP(gather, "mov (%rdi,%rdx,8), %rax", "");
LOOP(gather_add, "add (%rdi,%rdx,8), %rax", "");
LOOP(compare, "cmp (%rdi,%rdx,8), %rdi; je 2f; 2:", "");
LOOP(unfused, "cmpl $1, 4(%rdi,%rdx,8)", "je 2f; 2:");
LOOP(update, "addq $1, (%rdi,%rdx,8)", "");
LOOP(scatter, "mov %rcx, (%rdi,%rdx,8)", "");

struct loop {
    const char *name;
    void (*run)(uint64_t *words, uint64_t rounds);
    const char *access, *after;
};

static void print_landings(const struct loop *loop, const char *records, size_t size)
{
    unsigned counts[MAX_LOOP_BYTES] = {0}, total = 0;
    uintptr_t start = (uintptr_t)loop->run;
    for (size_t at = 0; at < size;) {
        const struct perf_event_header *header = (const void *)(records + at);
        uint64_t offset = *(const uint64_t *)(header + 1) - start;
        if (header->type == PERF_RECORD_SAMPLE && offset < MAX_LOOP_BYTES) {
            counts[offset]++;
            total++;
        }
        at += header->size;
    }
    unsigned on = counts[(uintptr_t)loop->access - start];
    /* A CPU that does not fuse a compare with its branch stops between the two. */
    unsigned after = 0;
    for (uintptr_t pc = (uintptr_t)loop->access + 1; pc <= (uintptr_t)loop->after; pc++)
        after += counts[pc - start];
    printf("%-12s %8u %9.1f%% %9.1f%% %9.1f%%\n", loop->name, total, 100.0 * after / total,
           100.0 * on / total, 100.0 * (total - on - after) / total);
}

static int measure(const struct loop *loop, uint64_t *words)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = PERIOD_NS,
                                   .sample_type = PERF_SAMPLE_IP,
                                   .exclude_kernel = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    if (fd < 0)
        return -1;
    struct perf_event_mmap_page *ring =
        mmap(NULL, PAGE + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return -1;
    loop->run(words, ROUNDS);
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    print_landings(loop, (const char *)ring + PAGE, ring->data_head);
    munmap(ring, PAGE + RING_BYTES);
    return close(fd);
}

int main(void)
{
#define ROW(name)                                                                                  \
    {                                                                                              \
#name, name, name##_access, name##_after                                                   \
    }
    const struct loop loops[] = {ROW(chase),   ROW(gather), ROW(gather_add), ROW(compare),
                                 ROW(unfused), ROW(update), ROW(scatter)};
    static uint64_t words[WORDS];
    /* One cycle through all the words, in an order that no prefetcher follows. */
    for (uint64_t i = 0; i < WORDS; i++)
        words[i] = (i * 1664525 + 1013904223) % WORDS;
    printf("%-12s %8s %10s %10s %10s\n", "loop", "samples", "just after", "on it", "elsewhere");
    for (size_t i = 0; i < sizeof loops / sizeof loops[0]; i++) {
        if (measure(&loops[i], words) < 0) {
            perror("cannot sample");
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
