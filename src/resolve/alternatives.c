#include "resolve/alternatives.h"

#include "base/buffer.h"
#include "resolve/pointee.h"

#include <string.h>

static int by_name(const void *left, const void *right)
{
    const struct local *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->function ? a->function : "", b->function ? b->function : "");
}

static bool have_same_type(struct declaration a, struct declaration b)
{
    if (!a.variable || !b.variable)
        return false;
    struct pointee left = pointee_in_object(a.vars, a.variable->type, 0),
                   right = pointee_in_object(b.vars, b.variable->type, 0);
    return left.type && right.type && left.is_array == right.is_array &&
           pointee_has_same_type(&left, &right);
}

struct alternatives alternatives_of(struct names *names, struct local *variables, size_t count)
{
    struct alternatives all = {.have_one_start = true};
    if (!count)
        return all;
    array_sort(variables, count, sizeof *variables, by_name);
    SCOPED(buffer) name = {0};
    SCOPED(buffer) identity = {0};
    bool is_one = true, is_typed = true, has_function = true;
    for (const struct local *one = variables; one < variables + count; one++) {
        if (one == variables || one->name != one[-1].name)
            buffer_printf(&name, "%s%s", name.size ? "|" : "", one->name);
        buffer_printf(&identity, "%p", (const void *)one->distinct_name);
        is_one &= one->distinct_name == variables->distinct_name;
        is_typed &= have_same_type(one->declaration, variables->declaration);
        has_function &= one->function == variables->function;
        all.have_one_start &= one->offset == variables->offset;
    }
    if (is_one && all.have_one_start)
        return all;
    all.name = names_intern(names, buffer_text(&name));
    all.distinct_name = names_distinct(names, all.name, buffer_text(&identity));
    all.function = has_function ? variables->function : NULL;
    if (is_typed && all.have_one_start)
        all.declaration = variables->declaration;
    return all;
}
