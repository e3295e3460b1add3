/* Types for comparing layouts with pahole. With no argument, it touches a few members, each on a
 * fresh page. It is compiled twice, the second time with -DOTHER_UNIT. */
#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#define NOINLINE __attribute__((noinline))

typedef struct point {
    short x;
    long y;
} point_t;

typedef struct {
    char tag;
    double value;
    int count;
} holes_t;

void *fresh_page(void);
void touch_other_unit(void);

#ifdef OTHER_UNIT
struct node {
    double weight;
    struct node *left, *right;
};

NOINLINE void set_weight(struct node *node)
{
    node->weight = 1;
}

NOINLINE void set_y(struct point *point)
{
    point->y = 1;
}

void touch_other_unit(void)
{
    set_weight(fresh_page());
    set_y(fresh_page());
}
#else
struct node {
    int key;
    struct node *next;
};

struct flags {
    char kind;
    unsigned ready : 1, level : 5, wide : 20;
    long after;
    uint64_t big : 40;
};

union number {
    int whole;
    float real;
    char bytes[12];
};

struct nest {
    char first;
    point_t corner;
    union number number;
    union {
        long id;
        struct {
            short low, high;
        };
    };
    struct point trail[6];
    int grid[3][5];
    void (*callback)(int);
    char last;
};

struct __attribute__((packed)) wire {
    char kind;
    long stamp;
    short length;
};

struct apart {
    int head;
    alignas(64) int tail;
};

struct message {
    long id;
    char kind;
    short text[];
};

holes_t holes;
struct wire wire;
struct apart apart;

NOINLINE void *fresh_page(void)
{
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

NOINLINE void set_key(struct node *node)
{
    node->key = 1;
}

NOINLINE void set_x(point_t *point)
{
    point->x = 1;
}

NOINLINE long get_trail(const struct nest *nest, long index)
{
    return nest->trail[index].y;
}

NOINLINE void set_number(struct nest *nest)
{
    nest->number.whole = 1;
}

NOINLINE int get_level(const struct flags *flags)
{
    return flags->level;
}

NOINLINE void set_text(struct message *message, long index)
{
    message->text[index] = 1;
}

int main(int argc, char **argv)
{
    (void)argv;
    set_key(fresh_page());
    set_x(fresh_page());
    set_number(fresh_page());
    set_text(fresh_page(), 100 + argc);
    touch_other_unit();
    return (int)get_trail(fresh_page(), 3 + argc) + get_level(fresh_page());
}
#endif
