#include "analyze/field_values.h"

#include "sample/call_stack.h"

struct cell get_recording(struct resolved_sample *resolved)
{
    return cell_text(resolved->recording);
}

struct cell get_event(struct resolved_sample *resolved)
{
    return cell_text(resolved->event);
}

struct cell get_cost_unit(struct resolved_sample *resolved)
{
    return cell_text(cost_unit_name(resolved->cost_unit));
}

struct cell get_time(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->evsel->attr.sample_type & PERF_SAMPLE_TIME,
                          resolved->time_ns);
}

struct cell get_pid(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->pid != NO_TASK, resolved->sample->pid);
}

struct cell get_tid(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->tid != NO_TASK, resolved->sample->tid);
}

struct cell get_comm(struct resolved_sample *resolved)
{
    const char *comm = resolved->thread->comm;
    return cell_text(comm && *comm ? comm : NULL);
}

struct cell get_cpu(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->cpu != NO_CPU, resolved->sample->cpu);
}

struct cell get_period(struct resolved_sample *resolved)
{
    return cell_number(resolved->sample->period);
}

struct cell get_mode(struct resolved_sample *resolved)
{
    static const char *const names[MODE_GUEST + 1] = {
        [MODE_USER] = "user", [MODE_KERNEL] = "kernel"};
    return cell_text(names[resolved->sample->mode]);
}

struct cell get_cost(struct resolved_sample *resolved)
{
    return cell_number(resolved_cost(resolved));
}

struct cell get_op(struct resolved_sample *resolved)
{
    return cell_text(access_op_name(resolved->sample->access.op));
}

struct cell get_width(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->access.width, resolved->sample->access.width);
}

struct cell get_latency(struct resolved_sample *resolved)
{
    uint32_t latency = sample_latency(resolved->sample);
    return cell_number_if(latency, latency);
}

struct cell get_instruction_latency(struct resolved_sample *resolved)
{
    uint16_t cycles = sample_instruction_latency(resolved->sample);
    return cell_number_if(cycles, cycles);
}

struct cell get_level(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_source(resolved, PART_LEVEL));
}

struct cell get_snoop(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_source(resolved, PART_SNOOP));
}

struct cell get_tlb(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_source(resolved, PART_TLB));
}

struct cell get_locked(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_source(resolved, PART_LOCKED));
}

struct cell get_blocked(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_source(resolved, PART_BLOCKED));
}

struct cell get_addr(struct resolved_sample *resolved)
{
    const struct access *access = &resolved->sample->access;
    return cell_number_if(access->method != ADDRESS_UNKNOWN, access->address);
}

struct cell get_cacheline(struct resolved_sample *resolved)
{
    struct cell address = get_addr(resolved);
    address.number = CACHE_LINE_OF(address.number);
    return address;
}

struct cell get_phys_addr(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->physical_address, resolved->sample->physical_address);
}

struct cell get_data_page_size(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->data_page_size, resolved->sample->data_page_size);
}

struct cell get_addr_method(struct resolved_sample *resolved)
{
    static const char *const names[] = {[ADDRESS_EXACT] = "exact",
                                        [ADDRESS_COMPUTED] = "computed",
                                        [ADDRESS_INFERRED] = "inferred"};
    return cell_text(names[resolved->sample->access.method]);
}

struct cell get_ip(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->evsel->attr.sample_type & PERF_SAMPLE_IP,
                          resolved->sample->ip);
}

struct cell get_symbol(struct resolved_sample *resolved)
{
    return cell_text(resolved_code(resolved)->symbol);
}

struct cell show_symbol(struct resolved_sample *resolved)
{
    const struct code_names *code = resolved_code(resolved);
    bool is_kernel = code->symbol && resolved->sample->mode == MODE_KERNEL;
    return cell_text(is_kernel ? resolved_kernel_label(resolved, code->symbol) : code->label);
}

struct cell get_code_object(struct resolved_sample *resolved)
{
    return cell_text(resolved_code(resolved)->object);
}

struct cell get_srcline(struct resolved_sample *resolved)
{
    return cell_text(code_srcline(resolved_code(resolved)));
}

struct cell get_stack_status(struct resolved_sample *resolved)
{
    return cell_text(stack_status_name(resolved_stack(resolved).status));
}

struct cell get_kind(struct resolved_sample *resolved)
{
    return cell_text(data_kind_name(resolved_data(resolved)->kind));
}

struct cell get_variable(struct resolved_sample *resolved)
{
    return cell_text(resolved_data(resolved)->variable);
}

struct cell get_data(struct resolved_sample *resolved)
{
    return cell_text(resolved_data(resolved)->data);
}

/* NULL for a sample that was never going to have an address. */
static const char *reason_for_no_data(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    if (data->kind == KIND_PROFILER)
        return "(heap tracking)";
    if (resolved->sample->access.status == ACCESS_UNEXAMINED)
        return NULL;
    if (data->kind == KIND_NONE)
        return "(no memory access)";
    if (data->kind == KIND_TLS)
        return "(thread-local)";
    if (data->is_kernel)
        return "(kernel memory)";
    switch (data->unresolved) {
    case UNRESOLVED_BINARY_MISSING:
        return "(binary missing)";
    case UNRESOLVED_CODE_UNAVAILABLE:
        return "(code not readable)";
    case UNRESOLVED_ADDRESS_LOST:
        return "(address lost)";
    default:
        return "(in no known mapping)";
    }
}

struct cell show_data(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    if (data->is_kernel && data->variable)
        return cell_text(resolved_kernel_label(resolved, data->data));
    if (data->section)
        return cell_text(names_format(resolved->names, "(in %s)", data->section));
    return cell_text(data->data ? data->data : reason_for_no_data(resolved));
}

struct cell get_data_offset(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    return cell_number_if(data->has_offset, data->offset);
}

struct cell get_data_symbol(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    if (!data_has_name(data))
        return get_addr(resolved);
    return (struct cell){data->data, .number = data->has_offset ? data->offset : NO_PLACE_OFFSET};
}

struct cell show_data_symbol(struct resolved_sample *resolved)
{
    struct cell cell = get_data_symbol(resolved);
    if (resolved_data(resolved)->is_kernel && resolved_data(resolved)->variable)
        cell.text = show_data(resolved).text;
    return cell.text ? cell : (struct cell){show_data(resolved).text, .number = NO_PLACE_OFFSET};
}

struct cell get_data_object(struct resolved_sample *resolved)
{
    return cell_text(resolved_data(resolved)->object);
}

struct cell get_data_function(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    const struct dwarfvars_variable *declared =
        data->symbol && !data->function ? resolved_type(resolved)->declaration.variable : NULL;
    if (declared && declared->function)
        return cell_text(names_intern(resolved->names, declared->function->name));
    return cell_text(data->function);
}

struct cell get_type(struct resolved_sample *resolved)
{
    return cell_text(resolved_type_names(resolved).type);
}

struct cell get_member(struct resolved_sample *resolved)
{
    return cell_text(resolved_type_names(resolved).member);
}

struct cell get_typeoff(struct resolved_sample *resolved)
{
    return cell_text(resolved_type_offset(resolved));
}

struct cell get_data_path(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_path(resolved));
}

struct cell get_type_method(struct resolved_sample *resolved)
{
    return cell_text(type_method_name(resolved_type(resolved)->method));
}

struct cell get_alloc_site(struct resolved_sample *resolved)
{
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    return cell_text(allocation ? allocation->site_name : NULL);
}

struct cell get_alloc_function(struct resolved_sample *resolved)
{
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    return cell_text(allocation ? allocation->function_name : NULL);
}

struct cell get_alloc_size(struct resolved_sample *resolved)
{
    return cell_number_if(resolved_data(resolved)->allocation, resolved->sample->block.size);
}

struct cell get_unresolved(struct resolved_sample *resolved)
{
    return cell_text(unresolved_name(unresolved_reason(resolved)));
}
