/* Pairs of functions that compile to the same code, over different types. Each call makes a page
 * fault, and the program prints its address with the function, type and member that it is for. It
 * is also C++. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE 4096
#define COUNT 640
#define NOINLINE __attribute__((noinline))
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

typedef struct {
    long keel, mast;
} boat;

typedef struct {
    long axle, wheel;
} cart;

typedef struct {
    long count;
    boat *boats;
} harbour;

typedef struct {
    long count;
    cart *carts;
} yard;

volatile long middle = COUNT / 2;
boat global_boats[COUNT];
cart global_carts[COUNT];
harbour harbours[2];
yard yards[2];

static NOINLINE void expect(const char *kind, const long *address, const char *names)
{
    printf("%s %p %s\n", kind, (const void *)address, names);
    madvise((char *)address - (uintptr_t)address % PAGE, PAGE, MADV_DONTNEED);
}

static NOINLINE void touch_boat(boat *boats, long i)
{
    boats[i].mast = i;
}

static NOINLINE void touch_cart(cart *carts, long i)
{
    carts[i].wheel = i;
}

__attribute__((used)) NOINLINE void touch_harbour(long i, harbour *place)
{
    place->boats[i].keel = 7;
}

__attribute__((used)) NOINLINE void touch_yard(long i, yard *place)
{
    place->carts[i].axle = 7;
}

NOINLINE void touch_any_boat(void *any, long i)
{
    boat *boats = (boat *)any;
    boats[i].mast = 3 * i;
}

NOINLINE void touch_any_cart(void *any, long i)
{
    cart *carts = (cart *)any;
    carts[i].wheel = 3 * i;
}

/* With -flto, gcc makes one clone of these two for their constant argument. */
static NOINLINE void touch_sail(boat *boats, long i, long value)
{
    boats[i].mast = value;
}

static NOINLINE void touch_roll(cart *carts, long i, long value)
{
    carts[i].wheel = value;
}

/* Their addresses must differ, so gcc makes one a jump to the other. */
void touch_hull(boat *boats, long i)
{
    boats[i].keel = i * i * 5 + (i >> 3);
}

void touch_frame(cart *carts, long i)
{
    carts[i].axle = i * i * 5 + (i >> 3);
}

void (*volatile boat_toucher)(boat *, long) = touch_hull;
void (*volatile cart_toucher)(cart *, long) = touch_frame;

NOINLINE void touch_bytes(void *bytes)
{
    *(volatile long *)bytes = 5;
}

NOINLINE void hoist(boat *boats, long i)
{
    touch_bytes(&boats[i].mast);
    ESCAPE(boats);
}

NOINLINE void grease(cart *carts, long i)
{
    touch_bytes(&carts[i].wheel);
    ESCAPE(carts);
}

NOINLINE boat *new_boats(long count)
{
    boat *boats = (boat *)malloc(count * sizeof *boats);
    ESCAPE(boats);
    return boats;
}

NOINLINE cart *new_carts(long count)
{
    cart *carts = (cart *)malloc(count * sizeof *carts);
    ESCAPE(carts);
    return carts;
}

NOINLINE void own_boats(const char *names)
{
    boat fleet[COUNT];
    expect("own", &fleet[middle].mast, names);
    touch_bytes(&fleet[middle].mast);
    ESCAPE(fleet);
}

NOINLINE void own_carts(const char *names)
{
    cart train[COUNT];
    expect("own", &train[middle].wheel, names);
    touch_bytes(&train[middle].wheel);
    ESCAPE(train);
}

NOINLINE void visit(const char *kind, boat *boats, cart *carts)
{
    long i = middle;
    harbours->boats = boats;
    yards->carts = carts;
    expect(kind, &boats[i].mast, "touch_boat boat mast");
    touch_boat(boats, i);
    expect(kind, &carts[i].wheel, "touch_cart cart wheel");
    touch_cart(carts, i);
    expect(kind, &boats[i].keel, "touch_harbour boat keel");
    touch_harbour(i, &harbours[i & 1]);
    expect(kind, &carts[i].axle, "touch_yard cart axle");
    touch_yard(i, &yards[i & 1]);
    expect(kind, &boats[i].mast, "touch_any_boat boat mast");
    touch_any_boat(boats, i);
    expect(kind, &carts[i].wheel, "touch_any_cart cart wheel");
    touch_any_cart(carts, i);
    expect("clone", &boats[i].mast, "touch_sail boat mast");
    touch_sail(boats, i, 9);
    expect("clone", &carts[i].wheel, "touch_roll cart wheel");
    touch_roll(carts, i, 9);
    ESCAPE(boats);
    ESCAPE(carts);
}

int main(void)
{
    boat local_boats[COUNT], *boats = new_boats(2 * middle);
    cart local_carts[COUNT], *carts = new_carts(2 * middle);
    visit("heap", boats, carts);
    visit("global", global_boats, global_carts);
    visit("stack", local_boats, local_carts);
    expect("made", &boats[middle].mast, "touch_bytes boat mast");
    hoist(boats, middle);
    expect("made", &carts[middle].wheel, "touch_bytes cart wheel");
    grease(carts, middle);
    expect("taken", &boats[middle].keel, "touch_hull boat keel");
    boat_toucher(boats, middle);
    expect("taken", &carts[middle].axle, "touch_frame cart axle");
    cart_toucher(carts, middle);
    own_boats("touch_bytes boat mast");
    own_carts("touch_bytes cart wheel");
    return 0;
}
