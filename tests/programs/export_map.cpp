// Searches a std::map. The rest is for the recordings that the page's tests write out.
#include <map>

struct Account {
    long balance, credit_limit;
    char name[40];
    long transactions;
};

struct Parcel {
    long grams, days;
};

struct Coupon {
    long cents, expiry;
};

std::_Rb_tree_node<std::pair<const long, Account>> node;

extern "C" __attribute__((noinline)) long weigh(const Parcel *item)
{
    return item->days; // </script> in a quoted line
}

extern "C" __attribute__((noinline)) long redeem(const Coupon *item)
{
    return item->expiry;
}

extern "C" __attribute__((noinline)) void deposit(volatile long *balance, long amount)
{
    *balance = *balance + amount;
}

int main()
{
    std::map<long, Account> accounts;
    for (long i = 0; i < 20000; i++)
        accounts[i * 7919 % 20011].balance = i;
    long found = 0;
    for (long i = 0; i < 500000; i++)
        found += accounts.find(i * 7919 % 20011) != accounts.end(); // </script><img>
    return !found;
}
