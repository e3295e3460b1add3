#include "analyze/coverage.h"

void coverage_add(struct coverage *coverage, struct naming *naming)
{
    const struct data_names *data = naming_data(naming);
    if (naming->sample->access.status == ACCESS_UNEXAMINED || data->kind == KIND_NONE ||
        data->kind == KIND_PROFILER)
        return;
    coverage->accesses += naming_cost(naming);
    if (data_has_name(data))
        coverage->with_object += naming_cost(naming);
    if (naming_type(naming)->method)
        coverage->with_type += naming_cost(naming);
    coverage->unresolved[naming_unresolved(naming)] += naming_cost(naming);
}
