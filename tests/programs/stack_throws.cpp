// Throws through frames with and without cleanups, rethrows, and catches.
#define NOINLINE __attribute__((noinline))

static volatile int count;

struct Guard {
    ~Guard()
    {
        count = count + 1;
    }
};

static NOINLINE void thrower(int value)
{
    if (value >= 0)
        throw value;
}

static NOINLINE void with_cleanup(int value)
{
    Guard guard;
    thrower(value);
}

static NOINLINE void rethrower(int value)
{
    try {
        with_cleanup(value);
    } catch (...) {
        count = count + 1;
        throw;
    }
}

int main()
{
    try {
        rethrower(count);
    } catch (int) {
        return 0;
    }
    return 1;
}
