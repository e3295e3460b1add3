// Blocks that share their allocation site. Here a label is that of the line that tells them apart.
#include "heap_touch.h"

template <typename T> class Array
{
  public:
    Array() = default;
    explicit Array(size_t count)
    {
        reserve(count);
    }
    Array(size_t count, const T &first) : Array(count)
    {
        items[0] = first;
    }
    KEPT void push(const T &item)
    {
        reserve(LARGE);
        items[0] = item;
    }
    T *items = nullptr;

  private:
    T *get(size_t count)
    {
        return new T[count];
    }
    void reserve(size_t count)
    {
        items = get(count);
    }
};

struct Model {
    int *rows, *columns;
    KEPT int *new_ints()
    {
        return new int[LARGE];
    }
    Model()
    {
        rows = new_ints();    // site: rows
        columns = new_ints(); // site: columns
    }
};

struct buffer {
    long *words;
};

static KEPT void buffer_grow(buffer *to, size_t count)
{
    to->words = static_cast<long *>(realloc(to->words, count * sizeof *to->words));
    CHECK(to->words);
}

static KEPT void buffer_add(buffer *to, long word)
{
    buffer_grow(to, LARGE);
    to->words[0] = word;
}

static KEPT short *new_deep(int depth)
{
    short *block = depth ? new_deep(depth - 1) : new short[LARGE];
    block[depth] = 1;
    return block;
}

static KEPT double *new_doubles(size_t count)
{
    return new double[count];
}

static KEPT double *new_zeroes(size_t count)
{
    double *zeroes = new_doubles(count);
    memset(zeroes, 0, count * sizeof *zeroes);
    return zeroes;
}

static KEPT double *compute(size_t count)
{
    double *scratch = new_zeroes(count); // site: scratch
    double *result = new_zeroes(count);  // site: result
    touch_middle("scratch", scratch);
    return result;
}

static KEPT void keep_to_itself(size_t count)
{
    touch_middle("unshared", new int[count]);
}

int main()
{
    Array<float> plain(LARGE);        // site: plain
    Array<float> delegated(LARGE, 1); // site: delegated
    Array<float> pushed;
    pushed.push(1); // site: pushed
    Model model;
    buffer added = {};
    buffer_add(&added, 1);     // site: added
    short *deep = new_deep(3); // site: deep
    touch_middle("plain", plain.items);
    touch_middle("delegated", delegated.items);
    touch_middle("pushed", pushed.items);
    touch_middle("rows", model.rows);
    touch_middle("columns", model.columns);
    touch_middle("added", added.words);
    touch_middle("deep", deep);
    touch_middle("in_main", new int[LARGE]);
    touch_middle("result", compute(LARGE));
    keep_to_itself(LARGE);
}
