/* The second unit of the C++ program. */
#include "classes.h"

geo::Shape::~Shape() = default;
