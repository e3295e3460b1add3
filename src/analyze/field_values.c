#include "analyze/field_values.h"

#include "sample/call_stack.h"

struct cell get_recording(struct naming *naming)
{
    return cell_text(naming->recording);
}

struct cell get_event(struct naming *naming)
{
    return cell_text(naming->event);
}

struct cell get_cost_unit(struct naming *naming)
{
    return cell_text(cost_unit_name(naming->cost_unit));
}

struct cell get_time(struct naming *naming)
{
    return cell_number_if(naming->sample->sampler->attr.sample_type & PERF_SAMPLE_TIME,
                          naming->time_ns);
}

struct cell get_pid(struct naming *naming)
{
    return cell_number_if(naming->sample->pid != NO_TASK, naming->sample->pid);
}

struct cell get_tid(struct naming *naming)
{
    return cell_number_if(naming->sample->tid != NO_TASK, naming->sample->tid);
}

struct cell get_comm(struct naming *naming)
{
    const char *comm = naming->thread->comm;
    return cell_text(comm && *comm ? comm : NULL);
}

struct cell get_cpu(struct naming *naming)
{
    return cell_number_if(naming->sample->cpu != NO_CPU, naming->sample->cpu);
}

struct cell get_period(struct naming *naming)
{
    return cell_number(naming->sample->period);
}

struct cell get_mode(struct naming *naming)
{
    static const char *const names[MODE_GUEST + 1] = {
        [MODE_USER] = "user", [MODE_KERNEL] = "kernel"};
    return cell_text(names[naming->sample->mode]);
}

struct cell get_cost(struct naming *naming)
{
    return cell_number(naming_cost(naming));
}

struct cell get_op(struct naming *naming)
{
    return cell_text(access_op_name(naming->sample->access.op));
}

struct cell get_width(struct naming *naming)
{
    return cell_number_if(naming->sample->access.width, naming->sample->access.width);
}

struct cell get_latency(struct naming *naming)
{
    uint32_t latency = sample_latency(naming->sample);
    return cell_number_if(latency, latency);
}

struct cell get_instruction_latency(struct naming *naming)
{
    uint16_t cycles = sample_instruction_latency(naming->sample);
    return cell_number_if(cycles, cycles);
}

struct cell get_level(struct naming *naming)
{
    return cell_text(naming_data_source(naming, PART_LEVEL));
}

struct cell get_snoop(struct naming *naming)
{
    return cell_text(naming_data_source(naming, PART_SNOOP));
}

struct cell get_tlb(struct naming *naming)
{
    return cell_text(naming_data_source(naming, PART_TLB));
}

struct cell get_locked(struct naming *naming)
{
    return cell_text(naming_data_source(naming, PART_LOCKED));
}

struct cell get_blocked(struct naming *naming)
{
    return cell_text(naming_data_source(naming, PART_BLOCKED));
}

struct cell get_addr(struct naming *naming)
{
    const struct access *access = &naming->sample->access;
    return cell_number_if(access->method != ADDRESS_UNKNOWN, access->address);
}

struct cell get_cacheline(struct naming *naming)
{
    struct cell address = get_addr(naming);
    address.number = CACHE_LINE_OF(address.number);
    return address;
}

struct cell get_phys_addr(struct naming *naming)
{
    return cell_number_if(naming->sample->physical_address, naming->sample->physical_address);
}

struct cell get_data_page_size(struct naming *naming)
{
    return cell_number_if(naming->sample->data_page_size, naming->sample->data_page_size);
}

struct cell get_addr_method(struct naming *naming)
{
    static const char *const names[] = {[ADDRESS_EXACT] = "exact",
                                        [ADDRESS_COMPUTED] = "computed",
                                        [ADDRESS_INFERRED] = "inferred"};
    return cell_text(names[naming->sample->access.method]);
}

struct cell get_ip(struct naming *naming)
{
    return cell_number_if(naming->sample->sampler->attr.sample_type & PERF_SAMPLE_IP,
                          naming->sample->ip);
}

struct cell get_symbol(struct naming *naming)
{
    return cell_text(naming_code(naming)->symbol);
}

struct cell show_symbol(struct naming *naming)
{
    const struct code_names *code = naming_code(naming);
    bool is_kernel = code->symbol && naming->sample->mode == MODE_KERNEL;
    return cell_text(is_kernel ? naming_kernel_label(naming, code->symbol) : code->label);
}

struct cell get_code_object(struct naming *naming)
{
    return cell_text(naming_code(naming)->object);
}

struct cell get_srcline(struct naming *naming)
{
    return cell_text(code_srcline(naming_code(naming)));
}

struct cell get_stack_status(struct naming *naming)
{
    return cell_text(stack_status_name(naming_stack(naming).status));
}

struct cell get_kind(struct naming *naming)
{
    return cell_text(data_kind_name(naming_data(naming)->kind));
}

struct cell get_variable(struct naming *naming)
{
    return cell_text(naming_data(naming)->variable);
}

struct cell get_data(struct naming *naming)
{
    return cell_text(naming_data(naming)->data);
}

/* NULL for a sample that was never going to have an address. */
static const char *reason_for_no_data(struct naming *naming)
{
    const struct data_names *data = naming_data(naming);
    if (data->kind == KIND_PROFILER)
        return "(heap tracking)";
    if (naming->sample->access.status == ACCESS_UNEXAMINED)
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

struct cell show_data(struct naming *naming)
{
    const struct data_names *data = naming_data(naming);
    if (data->is_kernel && data->variable)
        return cell_text(naming_kernel_label(naming, data->data));
    if (data->section)
        return cell_text(names_format(naming->names, "(in %s)", data->section));
    return cell_text(data->data ? data->data : reason_for_no_data(naming));
}

struct cell get_data_offset(struct naming *naming)
{
    const struct data_names *data = naming_data(naming);
    return cell_number_if(data->has_offset, data->offset);
}

struct cell get_data_symbol(struct naming *naming)
{
    const struct data_names *data = naming_data(naming);
    if (!data_has_name(data))
        return get_addr(naming);
    return (struct cell){data->data, .number = data->has_offset ? data->offset : NO_PLACE_OFFSET};
}

struct cell show_data_symbol(struct naming *naming)
{
    struct cell cell = get_data_symbol(naming);
    if (naming_data(naming)->is_kernel && naming_data(naming)->variable)
        cell.text = show_data(naming).text;
    return cell.text ? cell : (struct cell){show_data(naming).text, .number = NO_PLACE_OFFSET};
}

struct cell get_data_object(struct naming *naming)
{
    return cell_text(naming_data(naming)->object);
}

struct cell get_data_function(struct naming *naming)
{
    const struct data_names *data = naming_data(naming);
    const struct dwarfvars_variable *declared =
        data->symbol && !data->function ? naming_type(naming)->declaration.variable : NULL;
    if (declared && declared->function)
        return cell_text(names_intern(naming->names, declared->function->name));
    return cell_text(data->function);
}

struct cell get_type(struct naming *naming)
{
    return cell_text(naming_type_names(naming).type);
}

struct cell get_member(struct naming *naming)
{
    return cell_text(naming_type_names(naming).member);
}

struct cell get_typeoff(struct naming *naming)
{
    return cell_text(naming_type_offset(naming));
}

struct cell get_data_path(struct naming *naming)
{
    return cell_text(naming_data_path(naming));
}

struct cell get_type_method(struct naming *naming)
{
    return cell_text(type_method_name(naming_type(naming)->method));
}

struct cell get_alloc_site(struct naming *naming)
{
    const struct allocation *allocation = naming_data(naming)->allocation;
    return cell_text(allocation ? allocation->site_name : NULL);
}

struct cell get_alloc_function(struct naming *naming)
{
    const struct allocation *allocation = naming_data(naming)->allocation;
    return cell_text(allocation ? allocation->function_name : NULL);
}

struct cell get_alloc_size(struct naming *naming)
{
    return cell_number_if(naming_data(naming)->allocation, naming->sample->block.size);
}

struct cell get_unresolved(struct naming *naming)
{
    return cell_text(unresolved_name(naming_unresolved(naming)));
}
