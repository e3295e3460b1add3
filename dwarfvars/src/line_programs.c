#include "line_tables.h"
#include "units.h"

#define LAST_OPCODE 255

struct row {
    uint64_t address;
    uint32_t file, line;
};

/** The rows of one stretch of code. */
struct sequence {
    const uint8_t *start; /* in the program */
    size_t count;
    struct row *rows; /* NULL until needed */
};

/** The registers that matter here. */
struct machine {
    const struct line_table *table;
    const uint8_t *at;
    struct row row;
    bool has_ended; /* its sequence */
};

static struct machine machine_at(const struct line_table *table, const uint8_t *at)
{
    return (struct machine){table, at, .row = {.file = 1, .line = 1}};
}

static uint64_t take_operand(struct machine *machine)
{
    uint64_t number = 0;
    machine->at = read_leb128(&machine->table->encoding, machine->at, &number);
    return number;
}

static uint64_t take_signed_operand(struct machine *machine)
{
    const uint8_t *start = machine->at;
    uint64_t number = take_operand(machine);
    size_t bits = 7 * (size_t)(machine->at - start);
    return bits && bits < 64 && number >> (bits - 1) ? number | UINT64_MAX << bits : number;
}

static uint64_t take_fixed_operand(struct machine *machine, uint64_t size)
{
    const struct encoding *encoding = &machine->table->encoding;
    const uint8_t *start = machine->at;
    machine->at = pass(encoding, start, size);
    return machine->at == encoding->end ? 0 : read_number(encoding, start, size);
}

static void run_extended(struct machine *machine)
{
    uint64_t size = take_operand(machine);
    if (!size || machine->at == machine->table->encoding.end)
        return;
    uint8_t opcode = *machine->at++;
    uint64_t operand = take_fixed_operand(machine, size - 1);
    if (opcode == DW_LNE_set_address)
        machine->row.address = operand;
    machine->has_ended = opcode == DW_LNE_end_sequence;
}

/* Returns the line's step. */
static int advance_as(struct machine *machine, unsigned special_opcode)
{
    const struct line_table *table = machine->table;
    unsigned step = special_opcode - table->first_special_opcode;
    machine->row.address += (uint64_t)(step / table->line_range) * table->instruction_size;
    return table->line_base + (int)(step % table->line_range);
}

/* False at the end of the sequence, and of the program. */
static bool next_row(struct machine *machine)
{
    const struct line_table *table = machine->table;
    while (!machine->has_ended && machine->at < table->encoding.end) {
        uint8_t opcode = *machine->at++;
        if (opcode >= table->first_special_opcode) {
            machine->row.line += (uint32_t)advance_as(machine, opcode);
            return true;
        }
        switch (opcode) {
        case 0:
            run_extended(machine);
            break;
        case DW_LNS_copy:
            return true;
        case DW_LNS_advance_pc:
            machine->row.address += take_operand(machine) * table->instruction_size;
            break;
        case DW_LNS_const_add_pc:
            advance_as(machine, LAST_OPCODE);
            break;
        case DW_LNS_fixed_advance_pc:
            machine->row.address += take_fixed_operand(machine, 2);
            break;
        case DW_LNS_advance_line:
            machine->row.line += (uint32_t)take_signed_operand(machine);
            break;
        case DW_LNS_set_file:
            machine->row.file = (uint32_t)take_operand(machine);
            break;
        default:
            for (unsigned left = table->operand_counts[opcode - 1]; left; left--)
                take_operand(machine);
        }
    }
    return false;
}

/* False if a sequence has no end, or goes backward. */
static bool list_sequences(struct dwarfvars *vars, struct line_table *table)
{
    table->sequences = NEW(&vars->arena, range_index);
    for (const uint8_t *at = table->program; at < table->encoding.end;) {
        struct machine machine = machine_at(table, at);
        struct sequence *sequence = NEW(&vars->arena, struct sequence);
        uint64_t first = 0, last = 0;
        bool is_ordered = true;
        for (sequence->start = at; next_row(&machine); last = machine.row.address) {
            first = sequence->count++ ? first : machine.row.address;
            is_ordered &= machine.row.address >= last;
        }
        at = machine.at;
        if (is_discarded(first))
            continue;
        if (!is_ordered || !machine.has_ended)
            return false;
        dv_ranges_add(&vars->arena, table->sequences, first, machine.row.address, sequence);
    }
    dv_ranges_sort(table->sequences);
    return true;
}

/* The last that starts at or before the pc, which is in the sequence. */
static const struct row *row_at(struct dwarfvars *vars, const struct line_table *table,
                                struct sequence *sequence, uint64_t pc)
{
    if (!sequence->rows) {
        sequence->rows = dv_allocate(&vars->arena, sequence->count * sizeof *sequence->rows);
        struct machine machine = machine_at(table, sequence->start);
        for (size_t i = 0; i < sequence->count && next_row(&machine); i++)
            sequence->rows[i] = machine.row;
    }
    size_t low = 0, high = sequence->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(sequence->rows[middle].address <= pc ? &low : &high) = middle;
    }
    return &sequence->rows[low];
}

/* Folded functions have a sequence each. The nearest row counts, and of equals the last. */
static const struct row *nearest_row(struct dwarfvars *vars, struct line_table *table, uint64_t pc)
{
    const struct row *nearest = NULL;
    const uint8_t *its_start = NULL;
    const range_index *all = table->sequences;
    for (size_t i = dv_ranges_up_to(all, pc); i-- && all->items[i].reach > pc;) {
        struct sequence *sequence = all->items[i].value;
        const struct row *row = all->items[i].end > pc ? row_at(vars, table, sequence, pc) : NULL;
        if (row && (!nearest || row->address > nearest->address ||
                    (row->address == nearest->address && sequence->start > its_start))) {
            nearest = row;
            its_start = sequence->start;
        }
    }
    return nearest;
}

const char *dv_line_in_unit(struct dwarfvars *vars, Dwarf_Die *root, uint64_t pc, int *line)
{
    struct line_table *table = dv_line_table(vars, root);
    if (table->program && !table->sequences && !list_sequences(vars, table))
        table->program = NULL;
    if (!table->program) {
        Dwarf_Line *row = dwarf_getsrc_die(root, pc);
        return row && dwarf_lineno(row, line) == 0 ? dwarf_linesrc(row, NULL, NULL) : NULL;
    }
    const struct row *row = nearest_row(vars, table, pc);
    if (!row)
        return NULL;
    *line = (int)row->line;
    return dv_file_numbered(vars, root, row->file);
}
