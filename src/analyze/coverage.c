#include "analyze/coverage.h"

void coverage_add(struct coverage *coverage, struct naming *naming)
{
    const struct data_names *data = naming_data(naming);
    if (naming->sample->access.status == ACCESS_UNEXAMINED || data->kind == KIND_NONE ||
        data->kind == KIND_PROFILER)
        return;
    coverage->accesses += naming->cost;
    if (data_has_name(data))
        coverage->with_object += naming->cost;
    if (naming_type(naming)->method)
        coverage->with_type += naming->cost;
    coverage->unresolved[naming_unresolved(naming)] += naming->cost;
}
