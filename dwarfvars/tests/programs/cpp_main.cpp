/* C++'s classes, templates and scopes. */
#include "classes.h"
#include "expect.h"

#include <map>
#include <tuple>

namespace geo
{
struct Empty {
};
struct Named {
    const char *name;
};
/* `sides` goes into the padding at the end of Shape. */
struct Polygon : Empty, Shape {
    int sides;
    static long made;
};
long Polygon::made;
struct Label : Shape, Named {
};
struct Left : virtual Named {
    long left;
};
struct Lower : Left {
    long lower[2];
};

template <typename T, int N> struct Box {
    struct Slot {
        bool is_used;
        T value;
    };
    Slot slots[N];
};

template <typename T> struct Stack {
    template <typename U> NOINLINE T push(U seed)
    {
        T items[4] = {};
        EXPECT(items[2], "char", "geo::Stack<char>::push<float>");
        expect_signature("char(geo::Stack<char> *, float)<float, char>");
        return items[0] + seed;
    }
};

Polygon polygon;
} // namespace geo

namespace
{
struct Order {
    int quantity;
    double price;
};
Order orders[4];
} // namespace

struct Account {
    int number;
    double balance;
};

geo::Label label;
geo::Left left;
geo::Lower lower;
struct Holder {
    geo::Left left;
    std::tuple<int, long> pair;
} holder;
geo::Box<unsigned long, 3> box;
long geo::Left::*field;
void (geo::Left::*method)(int);
std::_Rb_tree_node<std::pair<const int, Account>> *node;

static void check_classes()
{
    EXPECT(geo::polygon.id, "geo::Polygon", nullptr);
    EXPECT(geo::polygon.sides, "geo::Polygon", nullptr);
    EXPECT_AT(&geo::polygon, 8, "geo::polygon._vptr", "geo::Polygon", nullptr);
    EXPECT(geo::Polygon::made, "long", nullptr);
    EXPECT(label.name, "geo::Label", nullptr);
    EXPECT_AT(BYTE(label.layer, 4), 4, "label.(padding)", "geo::Label", nullptr);
    EXPECT(left.left, "geo::Left", nullptr);
    EXPECT_AT(&left.name, 8, "left.(virtual base)", "geo::Left", nullptr);
    EXPECT_AT(&lower.name, 8, "lower.(virtual base)", "geo::Lower", nullptr);
    EXPECT_AT(&holder.left.name, 8, "holder.left.(virtual base)", "Holder", nullptr);
    EXPECT_AT(&std::get<0>(holder.pair), 4, "holder.pair.0", "Holder", nullptr);
    EXPECT_AT(&std::get<1>(holder.pair), 8, "holder.pair.1", "Holder", nullptr);
    EXPECT(box.slots[2].value, "geo::Box<unsigned long, 3>", nullptr);
    EXPECT_AT(&orders[3].price, 8, "(anonymous namespace)::orders[3].price", "Order", nullptr);
    EXPECT_TYPE(field, "long geo::Left::*");
    EXPECT_TYPE(method, "void (geo::Left::*)(int)");
}

static void check_map_node()
{
    std::map<int, Account> accounts;
    const double *balance = &accounts[7].balance;
    node = static_cast<decltype(node)>(accounts.begin()._M_node);
    expect_target("node", balance, 8, "._M_storage.second.balance", nullptr);
    expect_target("node", &node->_M_left, 8, "._M_left", nullptr);
}

NOINLINE void with_lambda(int seed)
{
    auto lambda = [seed]() NOINLINE {
        Account local = {seed, 0};
        EXPECT(local.balance, "Account", "with_lambda::(anonymous)::operator()");
    };
    lambda();
}

void run()
{
    static volatile int opaque = 3;
    static geo::Stack<char> stack;
    check_classes();
    check_map_node();
    with_lambda(opaque);
    stack.push(static_cast<float>(opaque));
}
