/* How each field of the table gets its value from a sample. */
#pragma once

#include "analyze/cell.h"
#include "resolve/resolved_sample.h"

typedef struct cell field_getter(struct resolved_sample *resolved);

field_getter get_recording, get_event, get_cost_unit, get_time, get_pid, get_tid, get_comm, get_cpu,
    get_period, get_mode, get_cost;

field_getter get_op, get_width, get_latency, get_level, get_snoop, get_tlb, get_locked, get_blocked,
    get_addr, get_cacheline, get_phys_addr, get_addr_method, get_instruction_latency,
    get_data_page_size;

field_getter get_ip, get_symbol, show_symbol, get_code_object, get_srcline, get_stack_status;

field_getter get_kind, get_variable, get_data, show_data, get_data_offset, get_data_symbol,
    show_data_symbol, get_data_object, get_data_function, get_unresolved;

field_getter get_alloc_site, get_alloc_function, get_alloc_size;

field_getter get_type, get_member, get_typeoff, get_data_path, get_type_method;
