#include "analyze/report/coverage.h"

void coverage_add(struct coverage *coverage, struct resolved_sample *resolved, bool names_holders)
{
    const struct data_names *data = resolved_data(resolved);
    if (resolved->sample->access.status == ACCESS_UNEXAMINED || data->kind == KIND_NONE ||
        data->kind == KIND_PROFILER)
        return;
    coverage->accesses += resolved->cost;
    if (data_has_name(data))
        coverage->with_object += resolved->cost;
    if (resolved_type(resolved)->method)
        coverage->with_type += resolved->cost;
    if (data->kind == KIND_HEAP)
        coverage->on_heap += resolved->cost;
    if (data->kind == KIND_HEAP && names_holders && resolved_holder(resolved))
        coverage->with_holder += resolved->cost;
    coverage->unresolved[unresolved_reason(resolved)] += resolved->cost;
}
