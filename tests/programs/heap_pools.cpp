// Pools of the usual designs, and blocks that only look like their chunks. Each label starts with
// "pool" or "object". No type or function here has a name that tells which it is.
#include "heap_touch.h"

#include <memory_resource>
#include <obstack.h>
#include <string>
#include <vector>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

#ifndef CARVER
#define CARVER KEPT
#endif

constexpr size_t CHUNK = 64 * PAGE;
volatile size_t large = LARGE;

static void *map(size_t bytes)
{
    void *start = mmap(nullptr, bytes, WRITABLE, ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

/* Gets its chunks in another function. */
struct Refilled {
    char *next, *end;
    KEPT void refill()
    {
        next = (char *)map(CHUNK);
        end = next + CHUNK;
    }
    CARVER void *take(size_t bytes)
    {
        if (size_t(end - next) < bytes)
            refill();
        next += bytes;
        return next - bytes;
    }
};

/* Counts the bytes in use, and makes a chunk at least as large as is asked for. */
struct Counted {
    void *start;
    size_t used, size;
    CARVER void *take(size_t bytes)
    {
        if (used + bytes > size) {
            size = bytes > CHUNK ? bytes : CHUNK;
            start = malloc(size);
            used = 0;
        }
        void *piece = (char *)start + used;
        used += bytes;
        return piece;
    }
};

/* Lists its chunks, and gives a large object a block of its own. */
struct Listed {
    std::vector<char *> blocks;
    char *next;
    size_t left;
    KEPT char *add_block(size_t bytes)
    {
        blocks.push_back(new char[bytes]);
        return blocks.back();
    }
    KEPT char *take_slowly(size_t bytes)
    {
        if (bytes > CHUNK / 4)
            return add_block(bytes);
        next = add_block(CHUNK);
        left = CHUNK;
        char *piece = next;
        next += bytes;
        left -= bytes;
        return piece;
    }
    char *take(size_t bytes)
    {
        if (bytes > left)
            return take_slowly(bytes);
        left -= bytes;
        next += bytes;
        return next - bytes;
    }
};

/* Each chunk has a header, and the bytes as a member. */
struct Chained {
    struct Link {
        Link *older;
        size_t used;
        char bytes[CHUNK];
    } * newest;
    KEPT void *take(size_t bytes)
    {
        if (!newest || newest->used + bytes > CHUNK) {
            Link *link = (Link *)malloc(sizeof *link);
            link->older = newest;
            link->used = 0;
            newest = link;
        }
        newest->used += bytes;
        return newest->bytes + newest->used - bytes;
    }
};

struct Recycled {
    struct Slot {
        Slot *next;
    } * spare;
    KEPT void refill()
    {
        Slot *slots = (Slot *)malloc(CHUNK);
        for (size_t at = 0; at < CHUNK; at += LARGE) {
            slots[at / sizeof(Slot)].next = spare;
            spare = &slots[at / sizeof(Slot)];
        }
    }
    CARVER void *take(size_t)
    {
        if (!spare)
            refill();
        Slot *slot = spare;
        spare = slot->next;
        return slot;
    }
};

/* Has all its memory before anything is asked of it. */
struct Prepared {
    char *start;
    size_t used;
    KEPT void prepare(size_t bytes)
    {
        start = (char *)map(bytes);
    }
    KEPT void *take(size_t bytes)
    {
        used += bytes;
        return start + used - bytes;
    }
};

/* Is its own chunk's header. */
struct Headed {
    size_t used;
    max_align_t storage[1];
    CARVER void *take(size_t bytes)
    {
        used += bytes;
        return (char *)storage + used - bytes;
    }
};

struct Backed {
    std::vector<char> storage;
    size_t used = 0;
    Backed() : storage(CHUNK)
    {
    }
    CARVER void *take(size_t bytes)
    {
        used += bytes;
        return storage.data() + used - bytes;
    }
};

union Cell {
    Cell *next;
    long words[LARGE / sizeof(long)];
};

Cell *spare_cells;

/* Has an arena, and a buffer that is no part of it. */
struct Context {
    char *image;
    long settings[20];
    char *next;
    KEPT void fill()
    {
        image = (char *)malloc(CHUNK);
        next = (char *)malloc(CHUNK);
    }
    KEPT void *take(size_t bytes)
    {
        next += bytes;
        return next - bytes;
    }
} context;

static char *next_free;

static KEPT void *take_global(size_t bytes)
{
    void *piece = next_free;
    next_free += bytes;
    return piece;
}

template <class Source> KEPT void use(const char *label, Source &source)
{
    source.take(large);
    touch_middle(label, source.take(large));
}

template <class Source> void use_new(const char *label)
{
    use(label, *new Source());
}

static KEPT void use_pools()
{
    use_new<Refilled>("pool_refilled");
    use_new<Counted>("pool_counted");
    use_new<Listed>("pool_listed");
    use_new<Chained>("pool_chained");
    use_new<Recycled>("pool_recycled");
    use_new<Backed>("pool_backed");
    use("pool_headed", *(Headed *)calloc(1, sizeof(Headed) + 8 * large));
    spare_cells = new Cell[4];
    touch_middle("pool_cells", spare_cells);
    context.fill();
    use("pool_in_context", context);
    touch_middle("object_in_context", context.image);
    Prepared prepared = {};
    prepared.prepare(CHUNK);
    use("pool_prepared", prepared);
    Prepared local = {(char *)malloc(CHUNK), 0};
    use("pool_local", local);
    next_free = (char *)malloc(CHUNK);
    touch_middle("pool_global", take_global(large));
    obstack stack;
    obstack_begin(&stack, CHUNK);
    touch_middle("pool_obstack", obstack_alloc(&stack, large));
    std::pmr::monotonic_buffer_resource resource(CHUNK);
    touch_middle("pool_pmr", resource.allocate(large));
}

static size_t total;
void *latest;

static CARVER void *counting_malloc(size_t bytes)
{
    total += bytes;
    return latest = malloc(bytes);
}

static CARVER void *rounding_map(size_t bytes)
{
    size_t huge = 2 << 20;
    char *start = (char *)map((bytes + 2 * huge - 1) / huge * huge);
    total += bytes;
    return start + -(uintptr_t)start % huge;
}

static CARVER void *scratch(size_t bytes)
{
    static void *buffer;
    static size_t size;
    if (bytes > size)
        buffer = malloc(size = 2 * bytes);
    return buffer;
}

/* Hands out the elements of one array. */
struct Elements {
    char *items;
    size_t count, item_bytes;
    CARVER void *push()
    {
        return items + item_bytes * count++;
    }
};

struct Text {
    char *bytes;
    size_t length, capacity;
    CARVER char *extend(size_t more)
    {
        if (length + more > capacity)
            bytes = (char *)realloc(bytes, capacity = 2 * (length + more));
        length += more;
        return bytes + length - more;
    }
};

static KEPT void use_objects()
{
    touch_middle("object_mapped", map(CHUNK));
    touch_middle("object_counted", counting_malloc(CHUNK));
    touch_middle("object_rounded", rounding_map(large));
    touch_middle("object_scratch", scratch(large));
    touch_middle("object_vector", (new std::vector<char>(large))->data());
    touch_middle("object_string", (new std::string(large, ' '))->data());
    touch_middle("object_dedicated", (new Listed())->take(8 * large));
    Elements *volatile elements = new Elements{(char *)malloc(CHUNK), 0, large};
    touch_middle("object_elements", elements->push());
    touch_middle("object_text", (new Text())->extend(large));
}

int main()
{
    use_pools();
    use_objects();
}
