#include "analyze/fields.h"

#include "analyze/field_values.h"
#include "base/word_list.h"

#define KEYWORD FIELD_IS_KEYWORD
#define TYPED FIELD_NEEDS_TYPE

/* clang-format off */
static const struct field fields[] = {
    {"recording", "", "Recording", "the file's name",
     FORMAT_TEXT, 0, 0, get_recording, NULL},
    {"event", "", "Event", "the event that took the sample",
     FORMAT_TEXT, 0, 0, get_event, NULL},
    {"cost_unit", "", "Unit", "cycles, ns or events",
     FORMAT_TEXT, KEYWORD, 0, get_cost_unit, NULL},
    {"time_ns", "time", "Time", "since the recording's first sample",
     FORMAT_MOMENT, 0, DETAIL_TIME, get_time, NULL},
    {"pid", "", "Pid", "the process",
     FORMAT_NUMBER, 0, 0, get_pid, NULL},
    {"tid", "", "Tid", "the thread",
     FORMAT_NUMBER, 0, 0, get_tid, NULL},
    {"comm", "", "Command", "the thread's name",
     FORMAT_TEXT, 0, 0, get_comm, NULL},
    {"cpu", "", "CPU", "the CPU that it ran on",
     FORMAT_NUMBER, 0, DETAIL_CPU, get_cpu, NULL},
    {"period", "", "Period", "the events or nanoseconds that the sample stands for",
     FORMAT_NUMBER, 0, DETAIL_PERIOD, get_period, NULL},
    {"mode", "", "Mode", "user or kernel",
     FORMAT_TEXT, KEYWORD, 0, get_mode, NULL},
    {"op", "", "Op", "load, store or modify",
     FORMAT_TEXT, KEYWORD, 0, get_op, NULL},
    {"width", "", "Width", "the bytes that the instruction accesses",
     FORMAT_NUMBER, 0, 0, get_width, NULL},
    {"latency", "local_weight,weight", "Latency", "cycles, as hardware measured them",
     FORMAT_NUMBER, 0, DETAIL_WEIGHT, get_latency, NULL},
    {"ins_lat", "local_ins_lat", "Instr Latency", "cycles that the whole instruction took",
     FORMAT_NUMBER, 0, DETAIL_WEIGHT, get_instruction_latency, NULL},
    {"level", "mem", "Level", "what served the access: L3 hit",
     FORMAT_TEXT, KEYWORD, DETAIL_DATA_SOURCE, get_level, NULL},
    {"snoop", "", "Snoop", "what other cores' caches held: HitM",
     FORMAT_TEXT, KEYWORD, DETAIL_DATA_SOURCE, get_snoop, NULL},
    {"tlb", "", "TLB", "how the address was translated",
     FORMAT_TEXT, KEYWORD, DETAIL_DATA_SOURCE, get_tlb, NULL},
    {"locked", "", "Locked", "whether the access was atomic",
     FORMAT_TEXT, KEYWORD, DETAIL_DATA_SOURCE, get_locked, NULL},
    {"blocked", "", "Blocked", "what a load had to wait for: Data, Addr",
     FORMAT_TEXT, KEYWORD, DETAIL_DATA_SOURCE, get_blocked, NULL},
    {"ip", "", "Instruction", "the accessing instruction",
     FORMAT_ADDRESS, KEYWORD, 0, get_ip, NULL},
    {"symbol", "sym", "Symbol", "its function",
     FORMAT_TEXT, 0, 0, get_symbol, show_symbol},
    {"code_object", "dso", "Code Object", "its program or library",
     FORMAT_TEXT, 0, 0, get_code_object, NULL},
    {"srcline", "", "Source Line", "its innermost line: mcol.c:27",
     FORMAT_TEXT, 0, 0, get_srcline, NULL},
    {"addr", "", "Address", "the data's address",
     FORMAT_ADDRESS, KEYWORD, 0, get_addr, NULL},
    {"cacheline", "dcacheline", "Cache Line", "the address of its 64-byte line",
     FORMAT_ADDRESS, KEYWORD, 0, get_cacheline, NULL},
    {"phys_addr", "phys_daddr", "Physical Address", "its physical address",
     FORMAT_ADDRESS, KEYWORD, DETAIL_PHYSICAL_ADDRESS, get_phys_addr, NULL},
    {"data_page_size", "", "Page Size", "the bytes in its page",
     FORMAT_NUMBER, 0, DETAIL_PAGE_SIZE, get_data_page_size, NULL},
    {"addr_method", "", "Address Method", "exact, computed or inferred",
     FORMAT_TEXT, KEYWORD, 0, get_addr_method, NULL},
    {"kind", "", "Kind", "global, tls, stack, heap, mapped, unknown, none or profiler",
     FORMAT_TEXT, KEYWORD, 0, get_kind, NULL},
    {"variable", "", "Variable", "the variable's name",
     FORMAT_TEXT, 0, 0, get_variable, NULL},
    {"data", "", "Data", "the variable, else the allocation site, else the mapping",
     FORMAT_TEXT, 0, 0, get_data, show_data},
    {"data_offset", "", "Offset", "bytes into that",
     FORMAT_OFFSET, 0, 0, get_data_offset, NULL},
    {"data_symbol", "symbol_daddr", "Data Symbol", "aa+0x1010, or the address",
     FORMAT_PLACE, 0, 0, get_data_symbol, show_data_symbol},
    {"data_object", "dso_daddr", "Data Object", "the binary or mapping that holds the data",
     FORMAT_TEXT, 0, 0, get_data_object, NULL},
    {"data_function", "", "Data Function", "the function that declares a local or a static",
     FORMAT_TEXT, 0, 0, get_data_function, NULL},
    {"type", "", "Type", "the object's type, without outer arrays",
     FORMAT_TEXT, TYPED, 0, get_type, NULL},
    {"member", "", "Member", "the path inside the type: w[].packets",
     FORMAT_TEXT, TYPED, 0, get_member, NULL},
    {"typeoff", "", "Type Offset", "elem_t +0x8 (img)",
     FORMAT_TEXT, TYPED, 0, get_typeoff, NULL},
    {"data_path", "", "Data Path", "aa[257].real",
     FORMAT_TEXT, FIELD_IS_TRANSIENT | TYPED, 0, get_data_path, NULL},
    {"type_method", "", "Type Method", "variable, pointer, dataflow or allocation",
     FORMAT_TEXT, KEYWORD | TYPED, 0, get_type_method, NULL},
    {"alloc_site", "", "Allocated At", "the line that allocated the heap block",
     FORMAT_TEXT, 0, 0, get_alloc_site, NULL},
    {"alloc_function", "", "Allocated In", "its function",
     FORMAT_TEXT, 0, 0, get_alloc_function, NULL},
    {"alloc_size", "", "Block Size", "the block's bytes",
     FORMAT_NUMBER, 0, 0, get_alloc_size, NULL},
    {"stack_status", "", "Stack Status", "complete, truncated or unreliable",
     FORMAT_TEXT, KEYWORD, DETAIL_STACK, get_stack_status, NULL},
    {"unresolved", "", "Unresolved", "why the naming stopped",
     FORMAT_TEXT, KEYWORD | TYPED, 0, get_unresolved, NULL},
    /* Only a sample that comes alone has a cost of its own. */
    {"cost", "", "Cost", "the total that the sample stands for; groups nothing",
     FORMAT_NUMBER, 0, DETAIL_TIME, get_cost, NULL},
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

unsigned field_list_details(const struct field_list *list)
{
    unsigned details = 0;
    VEC_FOR(field, &list->all)
        details |= (*field)->details;
    return details;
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
