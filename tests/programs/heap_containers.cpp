// Standard containers whose nodes have one size, each form of new, and exceptions.
#include "heap_touch.h"

#include <map>
#include <memory>
#include <new>
#include <string>
#include <unordered_map>
#include <vector>

// A user's namespace may have the name of one of Rust's.
namespace core
{

struct Small {
    long values[3];
};
struct Medium {
    long values[6];
};
struct Whole {
    long values[8];
};
struct alignas(256) Aligned {
    long value;
};

template <class T> struct Counting {
    using value_type = T;
    T *allocate(size_t count)
    {
        return static_cast<T *>(malloc(count * sizeof(T)));
    }
    void deallocate(T *block, size_t)
    {
        free(block);
    }
};

KEPT void fill_containers()
{
    std::map<long, Small> tree;
    std::unordered_map<long, Medium> table;
    std::vector<std::unique_ptr<Whole>> owners;
    for (long key = 0; key < 100; key++) {
        tree[key].values[0] = key;              /* site: map */
        table.emplace(key, Medium{});           /* site: unordered_map */
        auto whole = std::make_unique<Whole>(); /* site: make_unique */
        owners.push_back(std::move(whole));     /* site: vector */
    }
    for (long key = 0; key < 100; key += 10) {
        touch("map", &tree.at(key));
        touch("unordered_map", &table.at(key));
        touch("make_unique", owners[key].get());
        touch("vector", &owners[key]);
    }
    std::string text(1000, 'x'); /* site: string */
    touch("string", text.data());
    auto shared = std::make_shared<Whole>(); /* site: make_shared */
    touch("make_shared", shared.get());
    std::vector<long, Counting<long>> counted(100); /* site: own_allocator */
    touch("own_allocator", counted.data());
}

KEPT void use_operators()
{
    auto *one = new Whole; /* site: new */
    touch("new", one);
    const void *volatile freed = one;
    delete one;
    touch("untracked", freed);
    touch("new_array", new Whole[10]);          /* site: new_array */
    touch("nothrow", new (std::nothrow) Whole); /* site: nothrow */
    touch("aligned", new Aligned);              /* site: aligned */
}

bool has_handled;

KEPT void run_out_of_memory()
{
    volatile size_t too_much = SIZE_MAX / 4;
    char *volatile nothing = new (std::nothrow) char[too_much];
    CHECK(!nothing);
    std::set_new_handler([] {
        has_handled = true;
        std::set_new_handler(nullptr);
    });
    try {
        touch("impossible", new char[too_much]);
    } catch (const std::bad_alloc &) {
        CHECK(has_handled);
        touch("after_throw", new Whole); /* site: after_throw */
    }
}

} // namespace core

int main()
{
    core::fill_containers();
    core::use_operators();
    core::run_out_of_memory();
}
