/* Makes page faults on locals that share a stack slot and on constants that may be merged. For each
 * it prints a label, the pid and the address. */
#include "heap_touch.h"

#define COUNT (LARGE / 16)

struct wind {
    long speed, angle;
};

struct rain {
    double depth, hours;
};

static const char *label;
static volatile int yes = 1, no = 0;

static KEPT void visit(const void *memory)
{
    touch_middle(label, memory);
}

static KEPT void prepare(void *memory, int byte)
{
    memset(memory, byte, LARGE);
}

static KEPT void whole_branches(int is_wind)
{
    if (is_wind) {
        struct wind winds[COUNT];
        prepare(winds, 1);
        visit(winds);
    } else {
        struct rain rains[COUNT];
        prepare(rains, 1);
        visit(rains);
    }
}

static KEPT void equal_ends(int is_north)
{
    if (is_north) {
        struct wind north[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            north[i] = (struct wind){yes, 0};
        visit(north);
    } else {
        struct wind south[COUNT];
        prepare(south, 2);
        visit(south);
    }
}

static KEPT void one_is_longer(int is_wind)
{
    if (is_wind) {
        struct wind winds[COUNT];
        prepare(winds, 3);
        prepare(winds, 1);
        visit(winds);
    } else {
        struct rain rains[COUNT];
        prepare(rains, 1);
        visit(rains);
    }
}

static inline __attribute__((always_inline)) void only_visit(int is_wind)
{
    if (is_wind) {
        struct wind winds[COUNT];
        visit(winds);
    } else {
        struct rain rains[COUNT];
        visit(rains);
    }
}

static KEPT void no_code_left_inlined(int is_wind)
{
    only_visit(is_wind);
    no = 0;
}

static KEPT void no_code_left(int is_wind)
{
    if (is_wind) {
        struct wind winds[COUNT];
        visit(winds);
    } else {
        struct rain rains[COUNT];
        visit(rains);
    }
}

static inline __attribute__((always_inline)) void with_winds(void)
{
    struct wind winds[COUNT];
    prepare(winds, 4);
    visit(winds);
}

static inline __attribute__((always_inline)) void with_rains(void)
{
    struct rain rains[COUNT];
    prepare(rains, 5);
    visit(rains);
}

static KEPT void inlined(int is_wind)
{
    if (is_wind)
        with_winds();
    else
        with_rains();
}

static KEPT void in_turn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        label = "turn:winds";
        with_winds();
        label = "turn:rains";
        with_rains();
    }
}

static KEPT void distinct_ends(int is_wind)
{
    if (is_wind) {
        struct wind winds[COUNT];
        prepare(winds, 1);
        visit(winds);
        prepare(winds, 2);
        yes = 1;
    } else {
        struct rain rains[COUNT];
        prepare(rains, 1);
        visit(rains);
        no = 0;
    }
}

#define BOTH(function, first, second)                                                              \
    (label = #function ":" first, function(yes), label = #function ":" second, function(no))

static const struct wind gusts[COUNT] = {{1, 2}}, breezes[COUNT] = {{1, 2}};
static const struct wind storms[COUNT] = {{3, 4}};
const struct wind calms[COUNT] = {{5, 6}};
extern const struct wind lulls[COUNT] __attribute__((alias("calms")));
extern const struct wind hushes[COUNT] __attribute__((alias("calms"), visibility("hidden")));

/* No address escapes, or the constants could not be merged. */
#define READ(name)                                                                                 \
    static KEPT long read_##name(size_t index)                                                     \
    {                                                                                              \
        return (name)[index].angle;                                                                \
    }
READ(gusts)
READ(breezes)
READ(storms)
READ(lulls)

/* gcc folds these too, and then keeps no symbol for one of the constants. */
static const int tides[COUNT] = {7}, waves[COUNT] = {7};

static __attribute__((noinline)) int get_tide(size_t index)
{
    return tides[index];
}

static __attribute__((noinline)) int get_wave(size_t index)
{
    return waves[index];
}

extern const char __init_array_start[];

/* Drops the pages of the constants, which the file gives back. */
static void drop_constants(void)
{
    extern const char etext[];
    const char *start = etext + -(uintptr_t)etext % PAGE;
    CHECK(madvise((void *)start, (uintptr_t)__init_array_start / PAGE * PAGE - (uintptr_t)start,
                  MADV_DONTNEED) == 0);
}

static void fault_in(long (*reader)(size_t))
{
    drop_constants();
    no = (int)reader(COUNT / 2 + (size_t)no);
}

int main(void)
{
    BOTH(whole_branches, "winds", "rains");
    BOTH(equal_ends, "north", "south");
    BOTH(one_is_longer, "winds", "rains");
    BOTH(no_code_left, "winds", "rains");
    BOTH(no_code_left_inlined, "winds", "rains");
    BOTH(inlined, "winds", "rains");
    BOTH(distinct_ends, "winds", "rains");
    in_turn(yes + yes);
    fault_in(read_gusts);
    fault_in(read_breezes);
    fault_in(read_storms);
    fault_in(read_lulls);
    drop_constants();
    no = get_tide(COUNT / 2 + (size_t)no);
    drop_constants();
    no = get_wave(COUNT / 2 + (size_t)no);
}
