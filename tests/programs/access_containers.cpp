// Standard containers, virtual calls and strings, small enough to be single-stepped.
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual long area() const = 0;
};

struct Square : Shape {
    explicit Square(long length) : side(length)
    {
    }
    long area() const override
    {
        return side * side;
    }
    long side;
};

struct Strip : Shape {
    explicit Strip(long size) : length(size)
    {
    }
    long area() const override
    {
        return length;
    }
    long length;
};

int main(int argc, char **)
{
    std::vector<std::unique_ptr<Shape>> shapes;
    std::map<long, std::string> names;
    std::unordered_map<long, long> counts;
    std::vector<long> areas;
    for (long i = 0; i < 24; i++) {
        long key = (i * 37 + argc) % 29;
        if (key % 2)
            shapes.push_back(std::make_unique<Square>(key));
        else
            shapes.push_back(std::make_unique<Strip>(key));
        names[key] = std::to_string(i);
        counts[key % 11] += shapes[i / 2]->area();
        areas.push_back(shapes.back()->area());
    }
    std::sort(areas.begin(), areas.end());
    long sum = areas[3];
    for (const auto &[key, name] : names)
        sum += counts[key % 11] + name[0];
    std::printf("%ld\n", sum);
}
