// Each function that starts with in_ writes to one heap object. A fork before it makes the first
// write to each page a fault, and so a sample. test_holders.py has the names.
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

#define KEPT __attribute__((noinline))
#define SCENE(call) (protect(), call)
static volatile size_t count = 4096;
constexpr size_t STEP = 512;

KEPT void protect()
{
    pid_t child = fork();
    if (!child)
        _exit(0);
    waitpid(child, nullptr, 0);
}

// `mark` keeps the compiler from folding the scenes into one.
static inline __attribute__((always_inline)) void fill(long *to, long mark)
{
    for (size_t i = 0, end = count; i < end; i += STEP)
        to[i] += mark;
}

KEPT long *new_longs()
{
    long *made = static_cast<long *>(calloc(count, sizeof(long)));
    if (!made)
        abort();
    return made;
}

template <typename T> class Array
{
  public:
    explicit Array(size_t n) : start_(new T[n]()), end_(start_ + n)
    {
    }
    ~Array()
    {
        delete[] start_;
    }
    T *begin()
    {
        return start_;
    }

  private:
    T *start_, *end_;
};

struct Mesh {
    long cells;
    long *areas, *volumes;
};
struct Row {
    long id;
    long *cells;
};
struct Node {
    Node *next;
    long hits, spare[STEP];
};
struct Tree {
    Tree *left, *right;
    long hits, spare[STEP];
};
struct Wide {
    long hits, spare[STEP];
};
struct World {
    long tick;
    Mesh *mesh;
    std::vector<long> heights;
    std::unique_ptr<Mesh> coarse;
    std::vector<Row> rows;
    std::vector<std::vector<long>> layers;
    std::map<int, Wide> index;
    Node *queue;
    Tree *tree;

    KEPT void in_method()
    {
        fill(mesh->volumes, 20);
    }
};
struct Span {
    long *at;
    size_t size;
};
struct Buffers {
    long *now, *then;
};
struct Pool {
    char *next;
};

long *weights, *tables[4];
thread_local long *scratch;
Pool pool;

KEPT void in_global()
{
    fill(weights, 1);
}
KEPT void in_table(size_t i)
{
    fill(tables[i], 2);
}
KEPT void in_thread_local()
{
    fill(scratch, 3);
}
KEPT void in_argument(long *values)
{
    fill(values, 4);
}
KEPT void in_tail_call(long mark, long *values)
{
    fill(values, mark);
}
KEPT void by_tail_call(long *values, long *)
{
    in_tail_call(count, values);
}
KEPT void in_stack_argument(long a, long b, long c, long d, long e, long f, long *values)
{
    fill(values, a + b * c + d * e + f);
}
KEPT void in_local_struct(Mesh &mesh)
{
    fill(mesh.areas, 5);
}
KEPT void in_two_pointers(World *w)
{
    fill(w->mesh->areas, 6);
}
KEPT void in_vector(World *w)
{
    fill(w->heights.data(), 7);
}
KEPT void in_smart_pointer(World *w)
{
    fill(w->coarse->areas, 8);
}
KEPT void in_element(World *w, size_t i)
{
    fill(w->rows[i].cells, 9);
}
KEPT void in_inner_vector(World *w, size_t i)
{
    fill(w->layers[i].data(), 10);
}
KEPT void in_map(World *w)
{
    for (auto &entry : w->index)
        entry.second.hits++;
}
KEPT void in_list(World *w)
{
    for (Node *node = w->queue; node; node = node->next)
        node->hits++;
}
KEPT void in_tree(Tree *tree)
{
    if (!tree)
        return;
    in_tree(tree->left);
    in_tree(tree->right);
    tree->hits++;
}
KEPT void in_own_vector(Array<long> &array)
{
    fill(array.begin(), 11);
}
KEPT void in_view(const Span &span)
{
    fill(span.at, 12);
}
KEPT long *volumes_of(Mesh *mesh)
{
    return mesh->volumes;
}
KEPT void in_getter(Mesh *mesh)
{
    fill(volumes_of(mesh), 13);
}
template <typename Function> KEPT void in_closure(const Function &function)
{
    fill(function(), 14);
}
KEPT void in_swapped_locals(long *to)
{
    fill(to, 15);
}
KEPT void in_swapped_members(Buffers *buffers)
{
    fill(buffers->now, 16);
    std::swap(buffers->now, buffers->then);
}
KEPT void in_chosen(long *values)
{
    fill(values, 17);
}
KEPT void *in_thread(void *argument)
{
    fill(static_cast<Span *>(argument)->at, 18);
    return nullptr;
}
KEPT void in_retargeted(const Span &span)
{
    fill(span.at, 19);
}
KEPT void retarget(Span &span, long *to)
{
    span.at = to;
}
KEPT void in_indirect_tail_call(long *values, long *other)
{
    fill(values, *other + 22);
}
KEPT void exchange_arguments(long *first, long *second)
{
    in_indirect_tail_call(second, first);
}
void (*volatile exchanging)(long *, long *) = exchange_arguments;

struct Shape {
    virtual void in_virtual() = 0;
};
struct Polygon : Shape {
    long *corners = new_longs();

    KEPT void in_virtual() override
    {
        fill(corners, 23);
    }
};
KEPT void draw(Shape **shapes, size_t i)
{
    shapes[i]->in_virtual();
    protect();
}

// A temporary here may have the slot of a variable that is declared later.
KEPT void in_temporary(std::shared_ptr<Mesh> mesh)
{
    fill(mesh->areas, 24);
}
KEPT void in_late_variable(World &late)
{
    fill(late.heights.data(), 25);
}
KEPT void share_slots()
{
    std::shared_ptr<Mesh> early(new Mesh{0, new_longs(), nullptr});
    SCENE(in_temporary(early));
    World late;
    late.heights.resize(count);
    SCENE(in_late_variable(late));
}

KEPT long *take(Pool *from)
{
    long *taken = reinterpret_cast<long *>(from->next);
    from->next += count * sizeof(long);
    return taken;
}
KEPT void in_pool(long *values)
{
    fill(values, 21);
}

KEPT Tree *new_tree(int depth)
{
    return depth ? new Tree{new_tree(depth - 1), new_tree(depth - 1), 0, {}} : nullptr;
}

KEPT World *new_world()
{
    World *made = new World();
    if (!count) {
        delete made;
        return nullptr;
    }
    made->mesh = new Mesh{0, new_longs(), new_longs()};
    made->heights.resize(count);
    made->coarse.reset(new Mesh{0, new_longs(), nullptr});
    made->rows = std::vector<Row>(2);
    made->layers = std::vector<std::vector<long>>(2);
    for (size_t i = 0; i < count / 2048; i++) {
        made->rows[i].cells = new_longs();
        made->layers[i] = std::vector<long>(count);
    }
    for (int i = 0; i < 8; i++) {
        made->index[i].hits = i;
        made->queue = new Node{made->queue, 0, {}};
    }
    made->tree = new_tree(4);
    return made;
}

int main()
{
    size_t one = count / 4096;
    weights = new_longs();
    SCENE(in_global());
    tables[one] = new_longs();
    SCENE(in_table(one));
    scratch = new_longs();
    SCENE(in_thread_local());

    long *ranks = new_longs();
    long *depths = new_longs();
    SCENE(in_argument(ranks));
    SCENE(by_tail_call(depths, ranks));
    SCENE(in_stack_argument(count, count, count, count, count, count, depths));
    Span span{ranks, count};
    SCENE(in_view(span));
    SCENE(in_closure([depths] { return depths; }));
    SCENE(in_chosen(one ? ranks : depths));
    SCENE(exchanging(ranks, depths));
    Span moved{ranks, count};
    retarget(moved, depths);
    SCENE(in_retargeted(moved));

    Mesh mesh{0, new_longs(), new_longs()};
    SCENE(in_local_struct(mesh));
    SCENE(in_getter(&mesh));
    Array<long> flags(count);
    SCENE(in_own_vector(flags));

    World *world = new_world();
    SCENE(in_two_pointers(world));
    SCENE(world->in_method());
    SCENE(in_vector(world));
    SCENE(in_smart_pointer(world));
    SCENE(in_element(world, one));
    SCENE(in_inner_vector(world, one));
    SCENE(in_map(world));
    SCENE(in_list(world));
    SCENE(in_tree(world->tree));

    Shape *shapes[2] = {};
    shapes[one] = new Polygon;
    SCENE(draw(shapes, one));
    share_slots();

    long *front = new_longs();
    long *back = new_longs();
    Buffers buffers{new_longs(), new_longs()};
    for (size_t round = 0; round < 4 * one; round++) {
        SCENE(in_swapped_locals(front));
        std::swap(front, back);
        SCENE(in_swapped_members(&buffers));
    }

    long *totals = new_longs();
    Span task{totals, count};
    pthread_t thread;
    SCENE(pthread_create(&thread, nullptr, in_thread, &task));
    pthread_join(thread, nullptr);

    pool.next = static_cast<char *>(calloc(4, count * sizeof(long)));
    long *piece = take(&pool);
    SCENE(in_pool(piece));
    _exit(!(ranks[0] && depths[0] && totals[0] && piece[0] && front != back));
}
