/* C++'s `new T[n]`. For elements with a destructor it keeps their count before them, in what the
 * Itanium ABI calls the array cookie. A call is given by its index among the instructions. */
#pragma once

#include "resolve/types/type_seeds.h"

/** Whether the call goes to an `operator new[]`, and its result gets a cookie that ends where an
 *  array of the pointee's type would start, `offset` bytes on. */
bool array_new_has_cookie(const struct typed_function *function, uint32_t call,
                          const struct pointee *element, int64_t offset);

/** For a result that DWARF follows into no variable: the one element type that `source`, which
 *  makes the call, has a pointer to and that fits the size. Its offset is minus the cookie's size.
 *  Nothing for another call. */
struct pointee array_new_element(const struct typed_function *function, uint32_t call,
                                 const struct dwarfvars_function *source);
