/* Keeps objects of several types in arenas of the usual designs, and packs records into buffers.
 * Makes a page fault at chosen places, and prints each address with the type and member that are
 * there, or - where the code and the block cannot tell. */
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory_resource>
#include <new>
#include <obstack.h>
#include <sys/mman.h>
#include <vector>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free
#define NOINLINE __attribute__((noinline))
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

constexpr size_t PAGE = 4096, CHUNK = 16 * PAGE;
volatile size_t three = 3, word_count = (CHUNK - 16) / 8;

static NOINLINE void expect(const void *address, const char *names)
{
    printf("%p\t%s\n", address, names);
    madvise((char *)address - (uintptr_t)address % PAGE, PAGE, MADV_DONTNEED);
}

NOINLINE void touch_long(long *number)
{
    *(volatile long *)number = 1;
}

NOINLINE void touch_untyped(void *place)
{
    *(volatile long *)place = 1;
}

struct Tower {
    long key;
    Tower *above[1];
};

struct Point {
    long x, y;
};

/* Keeps only the next free place. */
struct Bump {
    char *next = nullptr, *end = nullptr;

    void *take(size_t bytes)
    {
        if (bytes > size_t(end - next)) {
            size_t size = bytes > CHUNK + 48 ? bytes : CHUNK + 48;
            next = (char *)malloc(size);
            end = next + size;
        }
        next += bytes;
        return next - bytes;
    }
};

/* One function gets and lists the blocks, and another cuts them. */
struct Listed {
    std::vector<char *> blocks;
    char *next = nullptr;
    size_t left = 0;

    NOINLINE char *add_block(size_t bytes)
    {
        char *block = new char[bytes];
        blocks.push_back(block);
        return block;
    }
    NOINLINE void *refill(size_t bytes)
    {
        char *block = add_block(CHUNK);
        next = block + bytes;
        left = CHUNK - bytes;
        return block;
    }
    void *take(size_t bytes)
    {
        if (bytes > left)
            return refill(bytes);
        left -= bytes;
        next += bytes;
        return next - bytes;
    }
};

/* Keeps a start and a count. */
struct Counted {
    void *start = nullptr;
    size_t used = 0;

    NOINLINE void *take(size_t bytes)
    {
        if (!start)
            start = malloc(CHUNK + 80);
        used += bytes;
        return (char *)start + used - bytes;
    }
};

/* Each chunk starts with a header. */
struct Chained {
    struct Header {
        Header *older;
        long used;
    } *newest = nullptr;

    NOINLINE void grow()
    {
        Header *header = (Header *)malloc(CHUNK);
        header->older = newest;
        header->used = sizeof *header;
        newest = header;
    }
    void *take(size_t bytes)
    {
        if (!newest)
            grow();
        newest->used += bytes;
        return (char *)newest + newest->used - bytes;
    }
};

struct Obstack {
    obstack stack;

    Obstack()
    {
        obstack_begin(&stack, 2 * PAGE);
    }
    void *take(size_t bytes)
    {
        obstack_chunk_size(&stack) = CHUNK;
        if (obstack_room(&stack) < 3 * PAGE)
            obstack_make_room(&stack, 3 * PAGE);
        return obstack_alloc(&stack, bytes);
    }
};

struct Monotonic {
    std::pmr::monotonic_buffer_resource resource{CHUNK};

    void *take(size_t bytes)
    {
        return resource.allocate(bytes);
    }
};

template <class Arena> NOINLINE void add_tower(Arena &arena)
{
    Tower *tower = (Tower *)arena.take(sizeof(Tower) + (three - 1) * sizeof(Tower *));
    tower->key = 1;
    ESCAPE(tower);
}

template <class Arena> NOINLINE void add_points(Arena &arena)
{
    Point *points = (Point *)arena.take(three * sizeof(Point));
    points->x = 1;
    ESCAPE(points);
}

/* The first object makes the arena grow, and numbers follow it. */
template <class Arena> NOINLINE void fill(void (*add_first)(Arena &))
{
    Arena &arena = *new Arena;
    add_first(arena);
    char *numbers = (char *)arena.take(4 * PAGE);
    for (size_t offset : {2 * PAGE, 2 * PAGE + 8}) {
        expect(numbers + offset, "long\t-");
        touch_long((long *)(numbers + offset));
        expect(numbers + offset, "-\t-");
        touch_untyped(numbers + offset);
    }
}

template <class... Arenas> void fill_each()
{
    (fill<Arenas>(add_tower), ...);
    (fill<Arenas>(add_points), ...);
}

struct Open {
    long size, kind;
    long words[];
};

struct Longest {
    long size, kind;
    long words[1022];
};

template <class Record> NOINLINE void touch_next(char *at)
{
    Record *record = (Record *)at;
    long kind = 1;
    memcpy(at + record->size + offsetof(Record, kind), &kind, sizeof kind);
    ESCAPE(record);
}

template <class Record> NOINLINE void pack_in_bytes()
{
    char *buffer = (char *)malloc(CHUNK + three * 8);
    Record *first = (Record *)buffer;
    first->size = PAGE + 64;
    expect(buffer + first->size + 8, "-\t-");
    touch_next<Record>(buffer);
}

static NOINLINE void pack_in_records()
{
    Open *first = (Open *)malloc(CHUNK);
    first->size = 2 * PAGE;
    expect((char *)first + 2 * PAGE, "-\t-");
    touch_untyped((char *)first + 2 * PAGE);
}

static NOINLINE void true_tails()
{
    Open *counted = (Open *)malloc(sizeof(Open) + word_count * sizeof(long));
    expect(&counted->words[1500], "Open\twords[]");
    touch_untyped(&counted->words[1500]);
    Open *fixed = (Open *)malloc(sizeof(Open) + 4096 * sizeof(long));
    expect(&fixed->words[1500], "Open\twords[]");
    touch_long(&fixed->words[1500]);
    ESCAPE(counted);
    ESCAPE(fixed);
}

int main()
{
    fill_each<Bump, Listed, Counted, Chained, Obstack, Monotonic>();
    pack_in_bytes<Open>();
    pack_in_bytes<Longest>();
    pack_in_records();
    true_tails();
}
