#include "unwind/libunwind_step.h"

#include <libunwind.h>

/* Exported for those who write their own accessors, but declared in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                               unw_proc_info_t *info, int needs_unwind_info, void *context);

/* libunwind wants a search table in the sampled process's memory, which static programs lack. It
 * is shown one here, at an address that nothing can have, with just the entry that it is after. */
#define TABLE_ADDRESS (UINT64_C(1) << 62)

struct libunwind_stepper {
    unw_addr_space_t space;
};

/** What the accessors see during one step. */
struct view {
    const struct arch *arch;
    const struct image *image;
    const struct stack_dump *dump;
    const struct registers *registers;
    uint64_t pc, entry;
    bool is_searching;
    unsigned missed_reads;
    uint64_t missed_address;
};

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int needs_unwind_info, void *context)
{
    struct view *view = context;
    /* With both of the table's offsets zero, the base is the entry and every pc leads to it. */
    unw_dyn_info_t table = {
        .start_ip = view->image->start,
        .end_ip = view->image->end,
        .format = UNW_INFO_FORMAT_IP_OFFSET,
        .u.rti = {.segbase = view->entry, .table_data = TABLE_ADDRESS, .table_len = 1}};
    view->is_searching = true;
    int result = search_unwind_table(space, ip, &table, info, needs_unwind_info, context);
    view->is_searching = false;
    /* Told that there is no information, libunwind would guess from the frame pointer. */
    return result < 0 ? -UNW_EINVAL : 0;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libunwind fixes the type */
static int find_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *context)
{
    (void)space, (void)address, (void)context;
    return -UNW_ENOINFO;
}

/* A word beyond the dump reads as zero and is noted, so that the CFA can still come out. */
static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write,
                       void *context)
{
    (void)space, (void)is_write;
    struct view *view = context;
    struct binary *binary = view->image->binary;
    uint64_t in_binary = address - view->image->bias;
    *value = 0;
    if (stack_dump_read(view->dump, address, WORD_BYTES, value))
        return 0;
    if (view->is_searching || binary_is_read_only(binary, in_binary)) {
        struct span bytes = binary_bytes_at(binary, in_binary);
        if (bytes.size)
            memcpy(value, bytes.bytes, MIN(bytes.size, sizeof *value));
        return 0;
    }
    view->missed_reads++;
    view->missed_address = address;
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t column, unw_word_t *value,
                         int is_write, void *context)
{
    (void)space, (void)is_write;
    const struct view *view = context;
    unsigned number = arch_register_from_dwarf(view->arch, (unsigned)column);
    if (number != view->arch->pc && !registers_have(view->registers, number))
        return -UNW_EBADREG;
    *value = number == view->arch->pc ? view->pc : view->registers->values[number];
    return 0;
}

struct libunwind_stepper *libunwind_stepper_new(void)
{
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = release_procedure,
                                 .get_dyn_info_list_addr = find_dynamic_list,
                                 .access_mem = read_memory,
                                 .access_reg = read_register};
    struct libunwind_stepper *stepper = NEW(struct libunwind_stepper);
    /* Its cache stays off: it goes by address alone, and this space serves every process. */
    stepper->space = unw_create_addr_space(&accessors, 0);
    if (!stepper->space)
        abort();
    return stepper;
}

void libunwind_stepper_free(struct libunwind_stepper *stepper)
{
    if (stepper)
        unw_destroy_addr_space(stepper->space);
    free(stepper);
}

/* gcc leaves a rule in force after the epilogue has popped its register, and the slot that it
 * names is then outside the frame. */
static void take_register(unw_cursor_t *cursor, struct view *view, int column, uint64_t cfa,
                          struct registers *caller)
{
    unsigned number = view->arch->dwarf_registers[column];
    uint64_t sp = view->registers->values[view->arch->sp];
    unw_save_loc_t place;
    unw_word_t value = 0;
    if (unw_get_save_loc(cursor, column, &place) < 0)
        return;
    bool is_in_memory = place.type == UNW_SLT_MEMORY && number != view->arch->sp;
    bool is_restored = is_in_memory && number != view->arch->pc && !unw_is_signal_frame(cursor) &&
                       (place.u.addr < sp || place.u.addr >= cfa);
    if (is_restored) {
        if (registers_have(view->registers, number))
            registers_set(caller, number, view->registers->values[number]);
    } else if (is_in_memory ? stack_dump_read(view->dump, place.u.addr, WORD_BYTES, &value)
                            : unw_get_reg(cursor, column, &value) == 0) {
        registers_set(caller, number, value);
    }
}

static bool missed_only_return_address(unw_cursor_t *cursor, const struct view *view)
{
    unw_save_loc_t place;
    return view->missed_reads == 1 && unw_get_save_loc(cursor, UNW_REG_IP, &place) == 0 &&
           place.type == UNW_SLT_MEMORY && place.u.addr == view->missed_address;
}

uint64_t libunwind_step(struct libunwind_stepper *stepper, const struct image *image, uint64_t pc,
                        const struct stack_dump *dump, struct registers *registers)
{
    const struct arch *arch = image->binary->arch;
    uint64_t entry = binary_fde_address(image->binary, pc - image->bias);
    struct view view = {arch, image, dump, registers, pc, .entry = entry + image->bias};
    unw_cursor_t cursor;
    unw_word_t cfa = 0;
    if (!entry || arch != arch_of_host() || unw_init_remote(&cursor, stepper->space, &view) < 0 ||
        unw_step(&cursor) < 0 ||
        (view.missed_reads && !missed_only_return_address(&cursor, &view)) ||
        unw_get_reg(&cursor, UNW_REG_SP, &cfa) < 0)
        return 0;
    struct registers caller = {0};
    for (int column = 0; column < arch->dwarf_register_count; column++)
        take_register(&cursor, &view, column, cfa, &caller);
    *registers = caller;
    return cfa;
}
