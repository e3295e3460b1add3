/* Accesses whose cost belongs to more than one row of a layout. Each is the first to touch its
 * page, so that page faults sample them. */
#include <cstdlib>
#include <sys/mman.h>
#include <utility>

#define KEPT __attribute__((noinline))

typedef float four_floats __attribute__((vector_size(16), aligned(4), may_alias));

struct Particle {
    int id;
    float x, y, z, w;
    int charge;
};

struct Cell {
    int tag;
    union {
        long whole;
        double real;
        char text[20];
        struct {
            int low, high;
        } halves;
    };
};

struct __attribute__((packed)) Packet {
    char header[60];
    long length;
    long serial;
};

struct Offer {
    long seller, price;
};

template <typename T> static T *fresh()
{
    void *page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        abort();
    return static_cast<T *>(page);
}

KEPT void load_vector(const Particle *particle)
{
    four_floats all = *reinterpret_cast<const volatile four_floats *>(&particle->x);
    (void)all;
}

KEPT long load_whole(const volatile Cell *cell)
{
    return cell->whole;
}

KEPT long load_length(const Packet *packet)
{
    return packet->length;
}

KEPT long load_serial(const Packet *packet)
{
    return packet->serial;
}

KEPT long load_key(const std::pair<long, Offer> *entry)
{
    return entry->first;
}

KEPT long load_price(const std::pair<long, Offer> *entry)
{
    return entry->second.price;
}

int main()
{
    long sum = 0;
    for (int i = 0; i < 20; i++) {
        load_vector(fresh<Particle>());
        sum += load_whole(fresh<Cell>());
        sum += load_length(fresh<Packet>()) + load_serial(fresh<Packet>());
        sum += load_key(fresh<std::pair<long, Offer>>());
        for (int j = 0; j < 3; j++)
            sum += load_price(fresh<std::pair<long, Offer>>());
    }
    return sum != 0;
}
