/* Values a book of orders, argv[1] times. The loop needs two members of a 256-byte struct.
 *
 * -DREORDERED and -DSPLIT follow the two changes that `memprof layout` advises. */
#include <stdio.h>
#include <stdlib.h>

enum {
    ORDERS = 200000
};

#if defined(SPLIT)
struct order {
    double price;
    int qty;
};

struct order_details {
    long id, placed_at;
    char symbol[16], note[160], trader[48];
    char side;
};
#elif defined(REORDERED)
struct order {
    double price;
    int qty;
    char side;
    long id, placed_at;
    char symbol[16], note[160], trader[48];
};
#else
struct order {
    long id;
    double price;
    long placed_at;
    char symbol[16];
    char note[160];
    int qty;
    char side;
    char trader[48];
};
#endif

__attribute__((noinline)) double book_value(const struct order *book, int count)
{
    double value = 0;
    for (int i = 0; i < count; i++)
        value += book[i].price * book[i].qty;
    return value;
}

int main(int argc, char **argv)
{
    long passes = argc > 1 ? strtol(argv[1], NULL, 10) : 500;
    struct order *book = calloc(ORDERS, sizeof *book);
#ifdef SPLIT
    struct order_details *details = calloc(ORDERS, sizeof *details);
#else
    struct order *details = book;
#endif
    for (int i = 0; i < ORDERS; i++) {
        book[i].price = 100 + i % 7;
        book[i].qty = i % 50;
        details[i].id = i;
    }
    double total = 0;
    for (long pass = 0; pass < passes; pass++) {
        book[pass % ORDERS].qty++;
        total += book_value(book, ORDERS);
    }
    printf("%.0f for orders up to %ld\n", total, details[ORDERS - 1].id);
#ifdef SPLIT
    free(details);
#endif
    free(book);
    return 0;
}
