/* Classes for comparing layouts with pahole, and a loop over fat ones with a base and a vtable. */
#include <list>
#include <string>
#include <vector>

namespace shop
{

struct Empty {
};

struct Entity {
    virtual ~Entity() = default;
    long id = 0;
    char kind = 0;
};

struct Named {
    std::string name;
};

/* The base with the vtable comes first in memory. */
struct Product : Named, Entity {
    int code = 0;
};

/* Its first member lies in the padding of its base. */
struct Item : Empty, Entity {
    short shelf = 0;
    double price = 1;
    char description[200] = {};
    long stock = 2;
    char supplier[80] = {};
};

struct Shared : virtual Entity {
    int own = 0;
};

template <typename T> struct Box {
    char label;
    T content;
};

} // namespace shop

shop::Shared shared;
shop::Product product;
shop::Box<double> box;

__attribute__((noinline)) double worth(const std::vector<shop::Item> &items)
{
    double sum = 0;
    for (const shop::Item &item : items)
        sum += item.price * static_cast<double>(item.stock);
    return sum;
}

__attribute__((noinline)) double worth(const std::list<shop::Item> &items)
{
    double sum = 0;
    for (const shop::Item &item : items)
        sum += item.price / static_cast<double>(item.stock);
    return sum;
}

template <typename Items> static double repeat()
{
    Items items(50000);
    double total = 0;
    for (size_t pass = 0; pass < 500; pass++) {
        items.front().stock++;
        total += worth(items);
    }
    return total;
}

/* With an argument, the items are in a list. */
int main(int argc, char **)
{
    return (argc > 1 ? repeat<std::list<shop::Item>>() : repeat<std::vector<shop::Item>>()) == 0;
}
