#include "resolve/locals.h"

#include "base/table.h"
#include "resolve/folded_calls.h"
#include "resolve/frame_state.h"
#include "sample/call_stack.h"

#define MAX_PUSH_BYTES 1024U /* that one instruction moves the stack pointer by */

/** A variable, or a register's name and the symbol of the function that saved it. */
struct slot_key {
    const void *what, *owner;
};

struct named_slot {
    struct slot_key key;
    struct local local;
};

struct decoded {
    struct code_place key;
    uint8_t length, flow;
    uint64_t pushes_end; /* the first pc from here on that leaves the stack pointer alone */
    uint64_t saves_end;  /* likewise, and stores nothing through it */
};

struct locals {
    struct names *names;
    struct table slots, instructions;
};

/** One frame, asked about one address. */
struct query {
    struct locals *locals;
    const struct sample *sample;
    const struct frame *frame;
    const struct image *code;
    const struct arch *arch;
    uint64_t address;
    bool made_access;
    /* Link-time. They differ for a store, which decides what a slot holds only once it has run. */
    uint64_t pc, pc_after;
};

struct locals *locals_new(struct names *names)
{
    struct locals *locals = NEW(struct locals);
    *locals = (struct locals){names, TABLE_OF(struct named_slot), TABLE_OF(struct decoded)};
    return locals;
}

void locals_free(struct locals *locals)
{
    if (!locals)
        return;
    table_clear(&locals->slots);
    table_clear(&locals->instructions);
    free(locals);
}

/* Where calls push nothing, a prologue makes room first. It then stores registers, and may set the
 * frame pointer among them. */
static bool may_save(const struct arch *arch, const struct instruction *instruction)
{
    const struct memory_operand *access = &instruction->accesses[0];
    return arch->link != NO_REGISTER &&
           ((access->op == OP_STORE && access->at.base == arch->sp) ||
            instruction_moves(instruction, arch->fp) || instruction_moves(instruction, arch->sp));
}

static struct decoded decode(const struct query *query)
{
    struct code_place key = {query->code->binary, query->pc};
    bool is_new = false;
    struct decoded *decoded = table_insert(&query->locals->instructions, &key, &is_new);
    if (is_new) {
        struct instruction instruction;
        query->arch->decode(binary_bytes_at(key.binary, key.address), key.address, &instruction);
        *decoded =
            (struct decoded){key, instruction.length, instruction.flow, key.address, key.address};
        for (unsigned i = 0;
             i < MAX_SAVED_REGISTERS && instruction_moves(&instruction, query->arch->sp); i++) {
            uint64_t next = decoded->pushes_end += instruction.length;
            query->arch->decode(binary_bytes_at(key.binary, next), next, &instruction);
        }
        decoded->saves_end = decoded->pushes_end;
        for (unsigned i = 0; i < MAX_SAVED_REGISTERS && may_save(query->arch, &instruction); i++) {
            uint64_t next = decoded->saves_end += instruction.length;
            query->arch->decode(binary_bytes_at(key.binary, next), next, &instruction);
        }
    }
    return *decoded;
}

static void name_register(const struct query *query, unsigned number, struct symbol *saver,
                          struct local *local)
{
    struct names *names = query->locals->names;
    struct slot_key key = {query->arch->register_names[number], saver};
    struct local *known =
        &((struct named_slot *)table_insert(&query->locals->slots, &key, NULL))->local;
    if (!known->name) {
        known->name = number == arch_return_register(query->arch)
                          ? names_intern(names, "(return address)")
                          : names_format(names, "(saved %s)", query->arch->register_names[number]);
        known->distinct_name = known->name;
        known->function = saver ? binary_function_name(query->code->binary, saver) : NULL;
    }
    *local = *known;
    local->offset = query->address % WORD_BYTES;
}

static bool find_saved_register(const struct query *query, struct local *local)
{
    struct binary *binary = query->code->binary;
    if (query->made_access && query->sample->registers.state == REGISTERS_BEFORE &&
        query->frame->sp - query->address - 1 < (uint64_t)arch_call_push_bytes(query->arch) &&
        decode(query).flow == FLOW_CALL) {
        name_register(query, query->arch->pc, NULL, local);
        return true;
    }
    /* clang describes its pushes only after the last of them. */
    uint64_t pc =
        query->pc == query->pc_after ? query->pc : MAX(query->pc_after, decode(query).saves_end);
    unsigned number = 0;
    if (!binary_saved_register_at(binary, pc, (int64_t)(query->address - query->frame->cfa),
                                  &number) ||
        number >= query->arch->dwarf_register_count)
        return false;
    name_register(query, query->arch->dwarf_registers[number],
                  binary_function_symbol(binary, query->pc), local);
    return true;
}

/* gcc moves a parallel region to a function of its own, and declares the variables again there.
 * Its name starts with the symbol of the function that it was in. */
static const char *declaring_function(struct names *names,
                                      const struct dwarfvars_function *function)
{
    if (!function)
        return NULL;
    const char *suffix = function->name ? strstr(function->name, "._omp_fn.") : NULL;
    if (!suffix)
        return names_intern(names, function->name);
    OWNED_MEMORY char *symbol =
        string_format("%.*s", (int)(suffix - function->name), function->name);
    OWNED_MEMORY char *plain = demangle(symbol);
    return names_intern(names, plain ? plain : symbol);
}

/* Every inlined copy of a function has its own variables, which are one to the programmer. */
void locals_name(struct locals *locals, struct declaration declaration, struct local *local)
{
    const struct dwarfvars_variable *variable = declaration.variable;
    struct slot_key key = {variable, NULL};
    struct local *known = &((struct named_slot *)table_insert(&locals->slots, &key, NULL))->local;
    if (!known->name) {
        const char *file = dwarfvars_variable_file(declaration.vars, variable);
        known->name = names_intern(locals->names, variable->name);
        known->function = declaring_function(locals->names, variable->function);
        OWNED_MEMORY char *identity = string_format("%s:%u %s", file ? file : "", variable->line,
                                                    known->function ? known->function : "");
        known->distinct_name = names_distinct(locals->names, known->name, identity);
        known->declaration = declaration;
    }
    *local = *known;
}

/* Sampled registers, bar the stack and frame pointers, hold only at their own pc. */
static const struct dwarfvars_variable *
variable_at(const struct query *query, struct dwarfvars *vars, uint64_t pc, uint64_t *offset)
{
    const struct sample *sample = query->sample;
    struct dwarfvars_frame state;
    frame_state_init(&state, query->arch, query->code, query->frame, sample);
    if (query->frame == sample->calls.frames && pc + query->code->bias == query->frame->pc)
        frame_state_add_registers(&state, query->arch, &sample->registers);
    return dwarfvars_local_at(vars, pc, &state, query->address, offset);
}

static bool needs_registers(struct dwarfvars *vars, const struct dwarfvars_variable *variable)
{
    const struct dwarfvars_piece *piece = dwarfvars_piece_of(vars, variable, 0);
    return piece && piece->base == DWARFVARS_BASE_EXPRESSION;
}

static bool has_one_place(struct dwarfvars *vars, const struct dwarfvars_variable *variable)
{
    const struct dwarfvars_piece *first = dwarfvars_piece_of(vars, variable, 0), *piece;
    for (size_t i = 1; (piece = dwarfvars_piece_of(vars, variable, i)); i++) {
        if (piece->storage != first->storage || piece->base != first->base ||
            piece->base_register != first->base_register ||
            piece->displacement != first->displacement)
            return false;
    }
    return true;
}

static const struct dwarfvars_variable *choose_variable(const struct query *query,
                                                        struct dwarfvars *vars, uint64_t *offset)
{
    const struct dwarfvars_variable *before = variable_at(query, vars, query->pc, offset);
    /* A variable with one place keeps it for all its scope, which may end with this store. */
    if (before && (query->pc_after == query->pc || has_one_place(vars, before)))
        return before;
    if (query->pc_after != query->pc)
        return variable_at(query, vars, query->pc_after, offset);
    uint64_t registers_pc = query->frame->pc - query->code->bias;
    if (!query->made_access || registers_pc == query->pc)
        return NULL;
    const struct dwarfvars_variable *after = variable_at(query, vars, registers_pc, offset);
    return after && needs_registers(vars, after) ? after : NULL;
}

static enum unresolved find_variable(const struct query *query, bool is_own_frame,
                                     struct local *local)
{
    struct dwarfvars *vars = binary_variables(query->code->binary);
    if (!vars || !dwarfvars_function_at(vars, query->pc))
        return UNRESOLVED_NO_DEBUG_INFO;
    uint64_t offset = 0;
    const struct dwarfvars_variable *variable = choose_variable(query, vars, &offset);
    if (!variable || !variable->name || !(is_own_frame || variable->is_parameter))
        return UNRESOLVED_NO_VARIABLE;
    locals_name(query->locals, (struct declaration){vars, variable}, local);
    local->offset = offset;
    local->code = (struct code_place){query->code->binary, query->pc};
    return RESOLVED;
}

static enum unresolved search_frame(struct query query, const struct address_space *space,
                                    struct local *local)
{
    const struct sample *sample = query.sample;
    uint64_t pc = query.made_access ? sample->ip : frame_lookup_pc(query.frame);
    query.code = address_space_image(space, pc);
    query.arch = image_arch(query.code);
    if (!query.arch)
        return UNRESOLVED_NO_VARIABLE;
    query.pc = query.pc_after = pc - query.code->bias;
    if (query.made_access && sample->access.op == OP_STORE && decode(&query).flow == FLOW_NEXT)
        query.pc_after += decode(&query).length;
    bool is_own_frame = query.address < query.frame->cfa;
    if (is_own_frame && find_saved_register(&query, local))
        return RESOLVED;
    /* While a frame is built or taken down, locations that count from its pointers are wrong. */
    if (query.made_access && decode(&query).pushes_end != query.pc)
        return UNRESOLVED_NO_VARIABLE;
    if (!frame_is_described(space, &sample->calls, (size_t)(query.frame - sample->calls.frames)))
        return UNRESOLVED_FOLDED_CODE;
    return find_variable(&query, is_own_frame, local);
}

bool pcs_are_in_one_function(const struct address_space *space, uint64_t pc, uint64_t other)
{
    const struct image *code = address_space_image(space, pc);
    struct range function;
    return code && binary_function_at(code->binary, pc - code->bias, &function) &&
           other - code->bias - function.start < function.end - function.start;
}

/* The frame that made the access, or NULL. Registers from a later moment show it only if that
 * function is still running. A system call is made by the innermost frame. */
static const struct frame *accessing_frame(const struct address_space *space,
                                           const struct sample *sample)
{
    const struct call_stack *calls = &sample->calls;
    if (sample_has_mixed_frame(sample))
        return NULL;
    for (uint32_t i = 0; i < calls->count; i++) {
        if (sample->mode == MODE_KERNEL || sample->registers.state != REGISTERS_UNRELATED ||
            pcs_are_in_one_function(space, sample->ip, frame_lookup_pc(&calls->frames[i])))
            return &calls->frames[i];
    }
    return NULL;
}

/* A push is about to go below the stack pointer, and a pop has just left its place there. */
static bool holds(const struct frame *frame, const struct arch *arch, const struct access *access,
                  uint64_t address)
{
    unsigned reach = MAX(arch->red_zone_bytes, access->is_in_frame ? MAX_PUSH_BYTES : 0);
    uint64_t bottom = frame->sp - (frame->is_interrupted ? reach : 0);
    return frame->sp && address >= bottom && address < frame->cfa;
}

enum unresolved locals_find(struct locals *locals, const struct address_space *space,
                            const struct sample *sample, uint64_t address, struct local *local)
{
    const struct frame *first = accessing_frame(space, sample);
    const struct arch *arch = address_space_arch(space);
    if (!first || !arch)
        return UNRESOLVED_NO_VARIABLE;
    const struct frame *end = sample->calls.frames + sample->calls.count, *owner = first;
    while (owner < end && !holds(owner, arch, &sample->access, address))
        owner++;

    struct query query = {.locals = locals, .sample = sample, .address = address};
    enum unresolved reason = UNRESOLVED_NO_VARIABLE;
    if (owner < end) {
        query.frame = owner;
        query.made_access = owner == first && sample->mode == MODE_USER;
        reason = search_frame(query, space, local);
    }
    /* Arguments that are passed on the stack lie in the caller's frame. */
    if (reason && owner > first && owner[-1].cfa && address >= owner[-1].cfa) {
        query.frame = owner - 1;
        query.made_access = query.frame == first && sample->mode == MODE_USER;
        if (!search_frame(query, space, local))
            return RESOLVED;
    }
    return reason;
}

enum unresolved locals_find_in_frame(struct locals *locals, const struct address_space *space,
                                     const struct frame *frame, uint64_t address,
                                     struct local *local)
{
    struct sample sample = {.calls = {frame, .count = 1}};
    return search_frame((struct query){locals, &sample, frame, .address = address}, space, local);
}
