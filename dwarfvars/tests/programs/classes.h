/* What the two units of the C++ program share. */
#pragma once

namespace geo
{
/* Compilers describe a class only in the unit that has its vtable. */
struct Shape {
    virtual ~Shape();
    long id = 0;
    int layer = 0;
};
} // namespace geo
