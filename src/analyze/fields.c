#include "analyze/fields.h"

#include "analyze/totals.h"
#include "base/word_list.h"
#include "sample/call_stack.h"

static struct cell get_recording(struct resolved_sample *resolved)
{
    return cell_text(resolved->recording);
}

static struct cell get_event(struct resolved_sample *resolved)
{
    return cell_text(resolved->event);
}

static struct cell get_cost_unit(struct resolved_sample *resolved)
{
    return cell_text(cost_unit_name(resolved->cost_unit));
}

static struct cell get_time(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->evsel->attr.sample_type & PERF_SAMPLE_TIME,
                          resolved->time_ns);
}

static struct cell get_pid(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->pid != NO_TASK, resolved->sample->pid);
}

static struct cell get_tid(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->tid != NO_TASK, resolved->sample->tid);
}

static struct cell get_comm(struct resolved_sample *resolved)
{
    return cell_text(resolved_comm(resolved));
}

static struct cell get_cpu(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->cpu != NO_CPU, resolved->sample->cpu);
}

static struct cell get_cpu_node(struct resolved_sample *resolved)
{
    uint32_t node = topology_node_of_cpu(resolved->topology, resolved->sample->cpu);
    return cell_number_if(node != NO_NUMA_NODE, node);
}

static struct cell get_cgroup(struct resolved_sample *resolved)
{
    return cell_text(resolved->cgroup);
}

static struct cell get_period(struct resolved_sample *resolved)
{
    return cell_number(resolved->sample->period);
}

static struct cell get_mode(struct resolved_sample *resolved)
{
    static const char *const names[MODE_GUEST + 1] = {
        [MODE_USER] = "user", [MODE_KERNEL] = "kernel"};
    return cell_text(names[resolved->sample->mode]);
}

static struct cell get_cost(struct resolved_sample *resolved)
{
    return cell_number(resolved->cost);
}

static struct cell get_op(struct resolved_sample *resolved)
{
    return cell_text(access_op_name(resolved->sample->access.op));
}

static struct cell get_width(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->access.width, resolved->sample->access.width);
}

static struct cell get_latency(struct resolved_sample *resolved)
{
    uint32_t latency = sample_latency(resolved->sample);
    return latency ? cell_number(latency) : cell_ns(sample_estimate(resolved->sample).latency_ns);
}

static struct cell get_latency_unit(struct resolved_sample *resolved)
{
    return latency_unit_of(get_latency(resolved));
}

static struct cell get_latency_method(struct resolved_sample *resolved)
{
    if (sample_latency(resolved->sample))
        return cell_text("hardware");
    return cell_text(latency_method_name(sample_estimate(resolved->sample).method));
}

static struct cell get_instruction_latency(struct resolved_sample *resolved)
{
    uint16_t cycles = sample_instruction_latency(resolved->sample);
    return cell_number_if(cycles, cycles);
}

static struct cell get_retire_latency(struct resolved_sample *resolved)
{
    return cell_nonzero(sample_retire_latency(resolved->sample));
}

static struct cell get_level(struct resolved_sample *resolved)
{
    const char *level = resolved_data_source(resolved, PART_LEVEL);
    return cell_text(level ? level : estimated_level_name(sample_estimate(resolved->sample).level));
}

static struct cell get_level_method(struct resolved_sample *resolved)
{
    if (resolved_data_source(resolved, PART_LEVEL))
        return cell_text("hardware");
    return cell_text(sample_estimate(resolved->sample).level ? "estimated" : NULL);
}

static struct cell get_pattern(struct resolved_sample *resolved)
{
    return cell_text(access_pattern_name(sample_estimate(resolved->sample).pattern));
}

static struct cell get_stride(struct resolved_sample *resolved)
{
    return cell_nonzero((uint64_t)sample_estimate(resolved->sample).stride);
}

static struct cell get_footprint(struct resolved_sample *resolved)
{
    return cell_nonzero(sample_estimate(resolved->sample).footprint);
}

static struct cell get_waiting(struct resolved_sample *resolved)
{
    return cell_text(resolved_is_spinning(resolved) ? "spin" : NULL);
}

static struct cell get_snoop(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_source(resolved, PART_SNOOP));
}

static struct cell get_tlb(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_source(resolved, PART_TLB));
}

static struct cell get_locked(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_source(resolved, PART_LOCKED));
}

static struct cell get_blocked(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_source(resolved, PART_BLOCKED));
}

static struct cell get_addr(struct resolved_sample *resolved)
{
    const struct access *access = &resolved->sample->access;
    return cell_number_if(access->method != ADDRESS_UNKNOWN, access->address);
}

static struct cell get_cacheline(struct resolved_sample *resolved)
{
    struct cell address = get_addr(resolved);
    address.number = CACHE_LINE_OF(address.number);
    return address;
}

static struct cell get_phys_addr(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->physical_address, resolved->sample->physical_address);
}

static struct cell get_data_node(struct resolved_sample *resolved)
{
    uint32_t node = topology_node_of_memory(resolved->topology, resolved->sample->physical_address);
    return cell_number_if(node != NO_NUMA_NODE, node);
}

static struct cell get_data_page_size(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->data_page_size, resolved->sample->data_page_size);
}

static struct cell get_addr_method(struct resolved_sample *resolved)
{
    static const char *const names[] = {[ADDRESS_EXACT] = "exact",
                                        [ADDRESS_COMPUTED] = "computed",
                                        [ADDRESS_INFERRED] = "inferred"};
    return cell_text(names[resolved->sample->access.method]);
}

static struct cell get_ip(struct resolved_sample *resolved)
{
    return cell_number_if(resolved->sample->evsel->attr.sample_type & PERF_SAMPLE_IP,
                          resolved->sample->ip);
}

static struct cell get_addr_to(struct resolved_sample *resolved)
{
    return cell_nonzero(resolved->sample->branch_target);
}

static struct cell get_symbol_to(struct resolved_sample *resolved)
{
    return cell_text(resolved_target_symbol(resolved));
}

static struct cell get_symbol(struct resolved_sample *resolved)
{
    return cell_text(resolved_code(resolved)->symbol);
}

static struct cell show_symbol(struct resolved_sample *resolved)
{
    return cell_text(resolved_symbol_label(resolved));
}

static struct cell get_symoff(struct resolved_sample *resolved)
{
    const char *symbol = resolved_code(resolved)->symbol;
    return symbol ? (struct cell){symbol, .number = resolved_symbol_offset(resolved)} : NULL_CELL;
}

static struct cell show_symoff(struct resolved_sample *resolved)
{
    bool has_symbol = resolved_code(resolved)->symbol;
    return (struct cell){resolved_symbol_label(resolved),
                         .number = has_symbol ? resolved_symbol_offset(resolved) : NO_PLACE_OFFSET};
}

static struct cell get_code_object(struct resolved_sample *resolved)
{
    return cell_text(resolved_code(resolved)->dso);
}

static struct cell get_srcline(struct resolved_sample *resolved)
{
    return cell_text(code_srcline(resolved_code(resolved)));
}

static struct cell get_function(struct resolved_sample *resolved)
{
    return cell_text(code_function_name(resolved_code(resolved), resolved->names));
}

static struct cell show_function(struct resolved_sample *resolved)
{
    struct cell cell = get_function(resolved);
    return cell.text && cell.text != resolved_code(resolved)->symbol ? cell : show_symbol(resolved);
}

static struct cell get_user_line(struct resolved_sample *resolved)
{
    return cell_text(resolved_user_frame(resolved).srcline);
}

static struct cell get_stack_status(struct resolved_sample *resolved)
{
    return cell_text(stack_status_name(resolved_stack(resolved).status));
}

static struct cell get_kind(struct resolved_sample *resolved)
{
    return cell_text(data_kind_name(resolved_data(resolved)->kind));
}

static struct cell get_variable(struct resolved_sample *resolved)
{
    return cell_text(resolved_data(resolved)->variable);
}

static struct cell get_data(struct resolved_sample *resolved)
{
    return cell_text(resolved_data(resolved)->data);
}

static struct cell show_data(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_label(resolved));
}

static struct cell get_holder(struct resolved_sample *resolved)
{
    return cell_text(resolved_holder(resolved));
}

static struct cell get_data_offset(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    return cell_number_if(data->has_offset, data->offset);
}

static struct cell get_data_symbol(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    if (!data_has_name(data))
        return get_addr(resolved);
    return (struct cell){data->data, .number = data->has_offset ? data->offset : NO_PLACE_OFFSET};
}

static struct cell show_data_symbol(struct resolved_sample *resolved)
{
    struct cell cell = get_data_symbol(resolved);
    if (resolved_data(resolved)->is_kernel && resolved_data(resolved)->variable)
        cell.text = resolved_data_label(resolved);
    return cell.text ? cell
                     : (struct cell){resolved_data_label(resolved), .number = NO_PLACE_OFFSET};
}

static struct cell get_data_object(struct resolved_sample *resolved)
{
    return cell_text(resolved_data(resolved)->dso);
}

static struct cell get_data_function(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_function(resolved));
}

static struct cell get_type(struct resolved_sample *resolved)
{
    return cell_text(resolved_type_names(resolved).type);
}

static struct cell get_member(struct resolved_sample *resolved)
{
    return cell_text(resolved_type_names(resolved).member);
}

static struct cell get_typeoff(struct resolved_sample *resolved)
{
    return cell_text(resolved_type_offset(resolved));
}

static struct cell get_typecln(struct resolved_sample *resolved)
{
    return cell_text(resolved_type_line(resolved));
}

static struct cell get_data_path(struct resolved_sample *resolved)
{
    return cell_text(resolved_data_path(resolved));
}

static struct cell get_type_method(struct resolved_sample *resolved)
{
    return cell_text(type_method_name(resolved_type(resolved)->method));
}

static struct cell get_alloc_site(struct resolved_sample *resolved)
{
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    return cell_text(allocation ? allocation->site_name : NULL);
}

static struct cell get_alloc_function(struct resolved_sample *resolved)
{
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    return cell_text(allocation ? allocation->function_name : NULL);
}

static struct cell get_alloc_caller(struct resolved_sample *resolved)
{
    return cell_text(resolved_alloc_caller(resolved));
}

static struct cell get_alloc_size(struct resolved_sample *resolved)
{
    return cell_number_if(resolved_data(resolved)->allocation, resolved->sample->block.size);
}

static struct cell get_trace(struct resolved_sample *resolved)
{
    return cell_text(resolved_trace_text(resolved));
}

static struct cell get_args(struct resolved_sample *resolved)
{
    return cell_text(resolved_trace_json(resolved));
}

static struct cell get_unresolved(struct resolved_sample *resolved)
{
    return cell_text(unresolved_name(unresolved_reason(resolved)));
}

#define KEYWORD FIELD_IS_KEYWORD
#define BYTES FIELD_IS_BYTES
#define TYPED FIELD_NEEDS_TYPE
#define CODE FIELD_IS_CODE

/* clang-format off */
static const struct field fields[] = {
    {"recording", "", "Recording", "the file's name",
     FORMAT_TEXT, 0, get_recording, NULL},
    {"event", "", "Event", "the event that took the sample",
     FORMAT_TEXT, 0, get_event, NULL},
    {"cost_unit", "", "Unit", "cycles, ns or events",
     FORMAT_TEXT, KEYWORD, get_cost_unit, NULL},
    {"time_ns", "time", "Time", "since the recording's first sample",
     FORMAT_MOMENT, 0, get_time, NULL},
    {"pid", "", "Pid", "the process",
     FORMAT_NUMBER, 0, get_pid, NULL},
    {"tid", "", "Tid", "the thread",
     FORMAT_NUMBER, 0, get_tid, NULL},
    {"comm", "", "Command", "the thread's name",
     FORMAT_TEXT, 0, get_comm, NULL},
    {"cpu", "", "CPU", "the CPU that it ran on",
     FORMAT_NUMBER, 0, get_cpu, NULL},
    {"cpu_node", "", "CPU Node", "that CPU's NUMA node",
     FORMAT_NUMBER, 0, get_cpu_node, NULL},
    {"cgroup", "", "Cgroup", "the path of the thread's cgroup",
     FORMAT_TEXT, 0, get_cgroup, NULL},
    {"period", "", "Period", "the events or nanoseconds that the sample stands for",
     FORMAT_NUMBER, 0, get_period, NULL},
    {"mode", "", "Mode", "user or kernel",
     FORMAT_TEXT, KEYWORD, get_mode, NULL},
    {"op", "", "Op", "load, store or modify",
     FORMAT_TEXT, KEYWORD, get_op, NULL},
    {"width", "", "Width", "the bytes that the instruction accesses",
     FORMAT_NUMBER, BYTES, get_width, NULL},
    {"latency", "local_weight,weight", "Latency", "measured cycles, or estimated ns",
     FORMAT_NUMBER, FIELD_HAS_BUCKETS, get_latency, NULL},
    {"latency_unit", "", "Lat Unit", "cycles or ns",
     FORMAT_TEXT, KEYWORD, get_latency_unit, NULL},
    {"latency_method", "", "Lat Method", "hardware, progress, ratio or interval",
     FORMAT_TEXT, KEYWORD, get_latency_method, NULL},
    {"ins_lat", "local_ins_lat", "Instr Latency", "cycles that the whole instruction took",
     FORMAT_NUMBER, 0, get_instruction_latency, NULL},
    {"retire_lat", "local_retire_lat", "Retire Latency", "cycles since the last one retired",
     FORMAT_NUMBER, 0, get_retire_latency, NULL},
    {"level", "mem", "Level", "what served the access: L3 hit",
     FORMAT_TEXT, KEYWORD | FIELD_IS_LEVEL, get_level, NULL},
    {"level_method", "", "Level Method", "hardware or estimated",
     FORMAT_TEXT, KEYWORD, get_level_method, NULL},
    {"pattern", "", "Pattern", "fixed, sequential, strided, chase or random",
     FORMAT_TEXT, KEYWORD, get_pattern, NULL},
    {"stride", "", "Stride", "the bytes from one execution's address to the next",
     FORMAT_SIGNED, BYTES, get_stride, NULL},
    {"footprint", "", "Footprint", "the bytes of all cache lines that it touches",
     FORMAT_BYTES, BYTES, get_footprint, NULL},
    {"waiting", "", "Waiting", "spin, in a loop that waits for another thread",
     FORMAT_TEXT, KEYWORD, get_waiting, NULL},
    {"snoop", "", "Snoop", "what other cores' caches held: HitM",
     FORMAT_TEXT, KEYWORD, get_snoop, NULL},
    {"tlb", "", "TLB", "how the address was translated",
     FORMAT_TEXT, KEYWORD, get_tlb, NULL},
    {"locked", "", "Locked", "whether the access was atomic",
     FORMAT_TEXT, KEYWORD, get_locked, NULL},
    {"blocked", "", "Blocked", "what a load had to wait for: Data, Addr",
     FORMAT_TEXT, KEYWORD, get_blocked, NULL},
    {"ip", "", "Instruction", "the accessing instruction",
     FORMAT_ADDRESS, KEYWORD, get_ip, NULL},
    {"symbol", "sym", "Symbol", "its function",
     FORMAT_TEXT, CODE, get_symbol, show_symbol},
    {"symoff", "", "Symbol Offset", "its place in that: main+0x1c",
     FORMAT_PLACE, CODE, get_symoff, show_symoff},
    {"code_object", "dso", "Code Object", "its program or library",
     FORMAT_TEXT, 0, get_code_object, NULL},
    {"srcline", "", "Source Line", "its innermost line: mcol.c:27",
     FORMAT_TEXT, CODE, get_srcline, NULL},
    {"function", "", "Function", "its innermost function, inlined or not",
     FORMAT_TEXT, CODE, get_function, show_function},
    {"user_line", "", "User Line", "its innermost line in your own code, past libraries",
     FORMAT_TEXT, 0, get_user_line, NULL},
    {"addr_to", "", "Target", "where a traced branch went",
     FORMAT_ADDRESS, 0, get_addr_to, NULL},
    {"symbol_to", "", "Target Symbol", "the function there",
     FORMAT_TEXT, 0, get_symbol_to, NULL},
    {"addr", "", "Address", "the data's address",
     FORMAT_ADDRESS, KEYWORD, get_addr, NULL},
    {"cacheline", "dcacheline", "Cache Line", "the address of its 64-byte line",
     FORMAT_ADDRESS, KEYWORD, get_cacheline, NULL},
    {"phys_addr", "phys_daddr", "Physical Address", "its physical address",
     FORMAT_ADDRESS, KEYWORD, get_phys_addr, NULL},
    {"data_node", "", "Data Node", "the NUMA node of that memory",
     FORMAT_NUMBER, 0, get_data_node, NULL},
    {"data_page_size", "", "Page Size", "the bytes in its page",
     FORMAT_NUMBER, BYTES, get_data_page_size, NULL},
    {"addr_method", "", "Address Method", "exact, computed or inferred",
     FORMAT_TEXT, KEYWORD, get_addr_method, NULL},
    {"kind", "", "Kind", "global, tls, stack, heap, mapped, unknown, none or profiler",
     FORMAT_TEXT, KEYWORD, get_kind, NULL},
    {"variable", "", "Variable", "the variable's name",
     FORMAT_TEXT, 0, get_variable, NULL},
    {"holder", "", "Holder", "what points to the heap block: domain->m_x",
     FORMAT_TEXT, TYPED, get_holder, NULL},
    {"data", "", "Data", "the variable, else the allocation site, else the mapping",
     FORMAT_TEXT, 0, get_data, show_data},
    {"data_offset", "", "Offset", "bytes into that",
     FORMAT_OFFSET, BYTES, get_data_offset, NULL},
    {"data_symbol", "symbol_daddr", "Data Symbol", "aa+0x1010, or the address",
     FORMAT_PLACE, 0, get_data_symbol, show_data_symbol},
    {"data_object", "dso_daddr", "Data Object", "the binary or mapping that holds the data",
     FORMAT_TEXT, 0, get_data_object, NULL},
    {"data_function", "", "Data Function", "the function that declares a local or a static",
     FORMAT_TEXT, 0, get_data_function, NULL},
    {"type", "", "Type", "the object's type, without outer arrays",
     FORMAT_TEXT, TYPED, get_type, NULL},
    {"member", "", "Member", "the path inside the type: w[].packets",
     FORMAT_TEXT, TYPED, get_member, NULL},
    {"typeoff", "", "Type Offset", "elem_t +0x8 (img)",
     FORMAT_TEXT, TYPED, get_typeoff, NULL},
    {"typecln", "", "Type Cache Line", "struct order: cache-line 2",
     FORMAT_TEXT, TYPED, get_typecln, NULL},
    {"data_path", "", "Data Path", "aa[257].real",
     FORMAT_TEXT, FIELD_IS_TRANSIENT | TYPED, get_data_path, NULL},
    {"type_method", "", "Type Method", "variable, pointer, dataflow or allocation",
     FORMAT_TEXT, KEYWORD | TYPED, get_type_method, NULL},
    {"alloc_site", "", "Allocated At", "the line that allocated the heap block",
     FORMAT_TEXT, 0, get_alloc_site, NULL},
    {"alloc_function", "", "Allocated In", "its function",
     FORMAT_TEXT, 0, get_alloc_function, NULL},
    {"alloc_caller", "", "Called From", "the line above that tells a shared site's blocks apart",
     FORMAT_TEXT, 0, get_alloc_caller, NULL},
    {"alloc_size", "", "Block Size", "the block's bytes",
     FORMAT_NUMBER, BYTES, get_alloc_size, NULL},
    {"trace", "", "Trace", "a tracepoint's fields: openat(dfd: CWD, flags: RDONLY)",
     FORMAT_TEXT, FIELD_IS_TRANSIENT, get_trace, NULL},
    {"args", "", "Arguments", "their values by name, in JSON",
     FORMAT_TEXT, FIELD_IS_TRANSIENT | FIELD_IS_JSON, get_args, NULL},
    {"stack_status", "", "Stack Status", "complete, truncated or unreliable",
     FORMAT_TEXT, KEYWORD, get_stack_status, NULL},
    {"unresolved", "", "Unresolved", "why the naming stopped",
     FORMAT_TEXT, KEYWORD | TYPED, get_unresolved, NULL},
    {"cost", "", "Cost", "the total that the sample stands for; groups nothing",
     FORMAT_NUMBER, 0, get_cost, NULL},
};
/* clang-format on */

void field_list_clear(struct field_list *list)
{
    vec_clear(&list->all);
}

size_t field_list_add(struct field_list *list, const struct field *field)
{
    for (size_t i = 0; i < list->all.count; i++) {
        if (list->all.items[i] == field)
            return i;
    }
    vec_push(&list->all, field);
    return list->all.count - 1;
}

bool field_list_has(const struct field_list *list, const char *name)
{
    VEC_FOR(field, &list->all) {
        if (strcmp((*field)->name, name) == 0)
            return true;
    }
    return false;
}

const struct field *field_at(size_t index)
{
    return index < COUNT_OF(fields) ? &fields[index] : NULL;
}

const struct field *field_find(const char *name)
{
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (name_is_among(name, field->name) || name_is_among(name, field->aliases))
            return field;
    }
    return NULL;
}

struct error *field_require(const char *name, const char *role, const struct field **out)
{
    *out = field_find(name);
    if (*out)
        return NULL;
    SCOPED(buffer) valid = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        buffer_printf(&valid, "%s%s", i ? ", " : "", fields[i].name);
        if (*fields[i].aliases)
            buffer_printf(&valid, " (%s)", fields[i].aliases);
    }
    return error_usage("unknown %s '%s'; valid ones are %s", role, name, buffer_text(&valid));
}
