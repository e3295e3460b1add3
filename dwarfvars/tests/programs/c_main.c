/* C's types, scopes and storage classes. */
#include "expect.h"
#include "shapes.h"

#include <stdint.h>

enum colour {
    RED,
    GREEN
};
union number {
    int i;
    float f;
    double d;
    unsigned char bytes[8];
};
struct record {
    union number u;
    union {
        struct {
            short low, high;
        };
        int whole;
    };
    unsigned ready : 1, mode : 3, level : 12, rest : 16;
    char flag;
    const volatile uint64_t stamp;
    struct point corners[2][3];
    enum colour colour;
};
struct __attribute__((packed)) wire {
    char kind;
    unsigned low : 5, straddling : 30;
    long value;
    char check;
};
struct message {
    long length;
    char kind;
    short data[];
};
struct old_message {
    int length;
    struct point data[1];
};
typedef float row_t[4];

hidden_t *handle;
struct message *message;
struct old_message *old_message;
struct record record;
struct wire wire;
row_t rows[5];
static long twin[3][4][5];
_Thread_local struct cell per_thread[3];
static _Thread_local unsigned long counter;

int (*callback)(const char *, ...);
void (*handlers[2])(void);
long long (*matrices[2])[7];
const char *const *words;
unsigned short narrow;
struct {
    _Alignas(64) char first;
} lined_up;

static void check_members(void)
{
    const char *type = "struct record";
    EXPECT(record.u.d, type, NULL);
    EXPECT(record.u.bytes[5], type, NULL);
    EXPECT_AT(&record.u, 4, "record.u.i|f", type, NULL);
    EXPECT_AT(&record.u, 0, "record.u.i|f|d|bytes", type, NULL);
    EXPECT(record.high, type, NULL);
    EXPECT(record.whole, type, NULL);
    EXPECT_AT(&record.whole, 0, "record.low|whole", type, NULL);
    EXPECT_AT(BYTE(record.whole, 4), 1, "record.ready|mode|level", type, NULL);
    EXPECT_AT(BYTE(record.whole, 5), 1, "record.level", type, NULL);
    EXPECT_AT(BYTE(record.whole, 6), 2, "record.rest", type, NULL);
    EXPECT_AT(BYTE(record.whole, 4), 4, "record.ready|mode|level|rest", type, NULL);
    EXPECT_AT(BYTE(record.flag, 1), 1, "record.(padding)", type, NULL);
    EXPECT(record.stamp, type, NULL);
    EXPECT(record.corners[1][2].x, type, NULL);
    EXPECT(record.colour, type, NULL);
    EXPECT_AT(BYTE(wire, 1), 1, "wire.low|straddling", "struct wire", NULL);
    EXPECT_AT(BYTE(wire, 5), 1, "wire.straddling", "struct wire", NULL);
    EXPECT_AT(BYTE(wire, 6), 8, "wire.value", "struct wire", NULL);
}

static void check_globals(void)
{
    EXPECT(shared_grid.cells[999].weight, "grid_t", NULL);
    EXPECT_AT(BYTE(shared_grid.cells[7], 2), 1, "shared_grid.cells[7].(padding)", "grid_t", NULL);
    EXPECT(rows[4][1], "float", NULL);
    EXPECT(twin[2][3][4], "long", NULL);
    EXPECT(per_thread[2].at.x, "struct cell", NULL);
    EXPECT(counter, "unsigned long", NULL);

    EXPECT_TYPE(callback, "int (*)(char *, ...)");
    EXPECT_TYPE(handlers, "void (*[2])(void)");
    EXPECT_TYPE(matrices, "long long (*[2])[7]");
    EXPECT_TYPE(words, "char **");
    EXPECT_TYPE(narrow, "unsigned short");
    EXPECT_TYPE(shared_grid, "grid_t");
    EXPECT_TYPE(record, "struct record");
    EXPECT_TYPE(wire, "struct wire");
    EXPECT_TYPE(lined_up, "struct (anonymous)");
}

static void check_targets(void)
{
    static long storage[16];
    message = (struct message *)storage;
    old_message = (struct old_message *)storage;
    expect_target("message", &message->data[1], 2, ".data[1]", "struct message");
    expect_target("message", &message->data[40], 2, ".data[40]", "struct message");
    expect_target("old_message", BYTE(storage, 48), 4, ".data[5].y", "struct old_message");
    expect_target("handle", hidden_total(), 8, ".total", "hidden_t");
    expect_target("handle", (const char *)hidden_total() + 8, 8, NULL, NULL);
}

static INLINE void innermost(void)
{
    struct point corner = {1, 2};
    EXPECT(corner.y, "struct point", "innermost");
#ifndef __clang__ /* which does not say whose static it is */
    static int uses[2];
    EXPECT(uses[1], "int", "innermost");
#endif
    expect_functions("innermost middle owner");
    STAY();
}

static INLINE void middle(grid_t *outer)
{
    innermost();
    EXPECT_AT(&outer->count, 8, "grid.count", "grid_t", "owner");
}

NOINLINE long owner(struct cell by_value, int count)
{
    grid_t grid;
    EXPECT(grid.cells[812].at.y, "grid_t", "owner");
    EXPECT(by_value.weight, "struct cell", "owner");
    middle(&grid);
    expect_functions("owner");
    expect_signature("long(struct cell, int)<>");
    STAY();
    return count;
}

/* An optimiser gives these one slot. */
NOINLINE void neighbours(void)
{
    const void *gone = NULL;
    {
        long first[64];
        EXPECT(first[9], "long", "neighbours");
    }
    {
        struct point second[64];
        EXPECT(second[9].y, "struct point", "neighbours");
        gone = &second[9];
    }
    EXPECT_AT(gone, 4, NULL, NULL, NULL);
}

NOINLINE void realigned(void)
{
    _Alignas(128) int lanes[32];
    EXPECT(lanes[31], "int", "realigned");
}

NOINLINE void variable_length(long count)
{
    struct point line[count];
    /* Since it tracks assignments, an optimising clang gives such an array no location. */
#if __clang_major__ < 18 || !defined(__OPTIMIZE__)
    EXPECT(line[20].y, "struct point", "variable_length");
#endif
    consume(count);
    consume((long)line);
}

static NOINLINE void values(long seed)
{
    long product = seed * 7;
    const long fixed = 12345;
    expect_value("product", product);
    expect_value("fixed", fixed);
    consume(product);
    STAY();
}

static NOINLINE void finish(long value)
{
    consume(value + 1);
}

NOINLINE void relay(long value)
{
    values(value);
    finish(value);
}

void run(void)
{
    static volatile long opaque = 21;
    check_members();
    check_globals();
    check_targets();
    from_other_unit(opaque);
    owner((struct cell){0}, (int)opaque);
    neighbours();
    realigned();
    variable_length(opaque);
    relay(opaque);
#ifdef HAS_TAIL_CALLS
    expect_calls(relay, values, "finish");
#endif
}
