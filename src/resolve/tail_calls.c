#include "resolve/tail_calls.h"

#include "base/table.h"
#include "base/text.h"

#define MAX_VISITS 64
#define STUB_SUFFIX "@plt"

/** With no symbol, it is not known. */
struct function {
    struct binary *binary;
    const struct symbol *symbol;
};

/** A call, or a jump out of its function. */
struct transfer {
    uint64_t address, end;
    uint64_t target, slot; /* where it leads, or the constant that says so; both 0 if neither */
    bool is_call;
};

struct transfers {
    const struct symbol *key;
    VEC(struct transfer) all;
};

/** A function's symbol, and those of the parts that the compiler split off and it jumps to. */
struct parts {
    const struct symbol *key;
    VEC(const struct symbol *) all;
};

struct tail_finder {
    struct table transfers, parts;
};

struct search {
    struct tail_finder *finder;
    const struct address_space *space;
    struct function goal;
    import_test *is_goal_import; /* if set, `goal` stands for every import that passes it */
    struct tail_path current, found;
    unsigned paths, visits;
    bool is_incomplete; /* some jump could not be followed */
};

struct tail_finder *tail_finder_new(void)
{
    struct tail_finder *finder = NEW(struct tail_finder);
    *finder = (struct tail_finder){TABLE_OF(struct transfers), TABLE_OF(struct parts)};
    return finder;
}

void tail_finder_free(struct tail_finder *finder)
{
    if (!finder)
        return;
    TABLE_FOR(struct transfers, transfers, &finder->transfers)
        vec_clear(&transfers->all);
    TABLE_FOR(struct parts, parts, &finder->parts)
        vec_clear(&parts->all);
    table_clear(&finder->transfers);
    table_clear(&finder->parts);
    free(finder);
}

static struct function function_at(struct binary *binary, uint64_t address)
{
    return (struct function){binary, binary_function_symbol(binary, address)};
}

/* DWARF's call sites tell a jump through a function pointer from that of a switch. */
static bool may_jump_through_pointer(struct function function)
{
    struct dwarfvars *vars = binary_variables(function.binary);
    if (!vars || !dwarfvars_function_at(vars, function.symbol->start))
        return true;
    const struct dwarfvars_call *call = NULL;
    for (size_t i = 0; (call = dwarfvars_call_in(vars, function.symbol->start, i)); i++) {
        if (call->is_tail_call && !call->callee)
            return true;
    }
    return false;
}

static void add_transfer(struct transfers *transfers, struct function function,
                         const struct instruction *instruction)
{
    const struct address_form *form = &instruction->accesses[0].at;
    struct transfer transfer = {instruction->address, instruction->address + instruction->length,
                                instruction->target, .is_call = instruction->flow == FLOW_CALL};
    if (!transfer.target && form->is_in_image &&
        binary_is_read_only(function.binary, (uint64_t)form->displacement))
        transfer.slot = (uint64_t)form->displacement;
    if (transfer.is_call || transfer.target - function.symbol->start >= function.symbol->size)
        vec_push(&transfers->all, transfer);
}

/* A copy, whose items stay where they are when other functions are added. */
static struct transfers transfers_of(struct tail_finder *finder, struct function function)
{
    bool is_new = false;
    struct transfers *transfers = table_insert(&finder->transfers, &function.symbol, &is_new);
    const struct arch *arch = function.binary ? function.binary->arch : NULL;
    if (!is_new || !arch)
        return *transfers;
    struct span code = binary_bytes_at(function.binary, function.symbol->start);
    for (size_t at = 0, length = 0; at < MIN(code.size, function.symbol->size); at += length) {
        struct span rest = {code.bytes + at, code.size - at};
        bool may_branch = false;
        length = arch->insn_length(rest, &may_branch);
        if (!may_branch)
            continue;
        struct instruction instruction;
        arch->decode(rest, function.symbol->start + at, &instruction);
        if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_RETURN &&
            instruction.flow != FLOW_STOP)
            add_transfer(transfers, function, &instruction);
    }
    return *transfers;
}

static struct function imported(struct search *search, const char *name, size_t length)
{
    OWNED_MEMORY char *plain = string_format("%.*s", (int)length, name);
    if (search->is_goal_import && search->is_goal_import(plain))
        return search->goal;
    uint64_t address = 0;
    const struct image *image = address_space_definer(search->space, plain, &address);
    return image ? function_at(image->binary, address) : (struct function){0};
}

static bool is_stub(struct function function)
{
    const char *name = function.symbol->raw_name;
    return text_ends_with(name, STUB_SUFFIX) || text_starts_with(name, ".plt");
}

/* It runs between a call and the function that is called. */
static bool is_binding_code(struct function function)
{
    return is_stub(function) || text_starts_with(function.symbol->raw_name, "_dl_runtime_");
}

static struct function target_of(struct search *search, struct binary *binary,
                                 const struct transfer *transfer)
{
    uint64_t target = transfer->target;
    const struct relocation *relocation =
        transfer->slot ? relocations_at(binary_relocations(binary), transfer->slot) : NULL;
    if (relocation && relocation->kind == RELOCATION_ADDRESS) {
        if (relocation->symbol)
            return imported(search, relocation->symbol, strlen(relocation->symbol));
        target = relocation->addend;
    }
    struct function function = target ? function_at(binary, target) : (struct function){0};
    if (!function.symbol || function.symbol == search->goal.symbol || !is_stub(function))
        return function;
    return imported(search, function.symbol->raw_name, strcspn(function.symbol->raw_name, "@"));
}

static bool is_part(const struct symbol *symbol)
{
    return symbol->raw_name[symbol_length_without_part(symbol->raw_name)];
}

static bool has_part(const struct parts *parts, const struct symbol *symbol)
{
    VEC_FOR(part, &parts->all) {
        if (*part == symbol)
            return true;
    }
    return false;
}

/* A copy, as with transfers_of(). */
static struct parts parts_of(struct tail_finder *finder, struct function function)
{
    bool is_new = false;
    struct parts *parts = table_insert(&finder->parts, &function.symbol, &is_new);
    if (!is_new)
        return *parts;
    vec_push(&parts->all, function.symbol);
    for (size_t i = 0; i < parts->all.count; i++) {
        struct transfers transfers =
            transfers_of(finder, (struct function){function.binary, parts->all.items[i]});
        VEC_FOR(jump, &transfers.all) {
            const struct symbol *target =
                jump->is_call ? NULL : function_at(function.binary, jump->target).symbol;
            if (target && is_part(target) && !has_part(parts, target))
                vec_push(&parts->all, target);
        }
    }
    return *parts;
}

/* A part may be entered through a jump table or by an exception alone, or be named after an alias.
 */
static bool is_goal(const struct search *search, struct function function)
{
    const struct symbol *goal = search->goal.symbol;
    if (function.symbol == goal || !is_part(goal) || function.binary != search->goal.binary)
        return function.symbol == goal;
    size_t length = symbol_length_without_part(goal->raw_name);
    struct parts parts = parts_of(search->finder, function);
    VEC_FOR(part, &parts.all) {
        if (symbol_length_without_part((*part)->raw_name) == length &&
            strncmp((*part)->raw_name, goal->raw_name, length) == 0)
            return true;
    }
    return false;
}

static void follow_jumps(struct search *search, struct function function);

/* NOLINTNEXTLINE(misc-no-recursion): MAX_VISITS bounds it */
static void follow_tail_call(struct search *search, struct code_place jump, struct function target)
{
    if (search->current.count == MAX_TAIL_CALLS) {
        search->is_incomplete = true;
        return;
    }
    search->current.jumps[search->current.count++] = jump;
    if (is_goal(search, target)) {
        search->found = search->current;
        search->paths++;
    } else {
        follow_jumps(search, target);
    }
    search->current.count--;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_VISITS bounds it */
static void follow_jumps_of_part(struct search *search, struct function part,
                                 const struct parts *parts)
{
    struct transfers transfers = transfers_of(search->finder, part);
    VEC_FOR(transfer, &transfers.all) {
        if (transfer->is_call || search->is_incomplete)
            continue;
        struct function target = target_of(search, part.binary, transfer);
        /* Besides a hot and a cold part, a jump table may lead to more that were not found. */
        if (!target.symbol)
            search->is_incomplete = transfer->target || transfer->slot || parts->all.count > 2 ||
                                    may_jump_through_pointer(part);
        else if (!has_part(parts, target.symbol))
            follow_tail_call(search, (struct code_place){part.binary, transfer->address}, target);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_VISITS bounds it */
static void follow_jumps(struct search *search, struct function function)
{
    search->is_incomplete |= ++search->visits > MAX_VISITS;
    struct parts parts = parts_of(search->finder, function);
    VEC_FOR(part, &parts.all)
        follow_jumps_of_part(search, (struct function){function.binary, *part}, &parts);
}

static struct tail_path search_from(struct search *search, const struct code_names *caller)
{
    struct function from = function_at(caller->binary, caller->address);
    if (!from.symbol || !search->goal.symbol)
        return search->found;
    struct transfers transfers = transfers_of(search->finder, from);
    size_t count = vec_count_up_to(&transfers.all, caller->address);
    const struct transfer *call = count ? &transfers.all.items[count - 1] : NULL;
    if (!call || !call->is_call || call->end != caller->address + 1)
        return search->found;
    struct function called = target_of(search, from.binary, call);
    if (!called.symbol || is_goal(search, called))
        return search->found;

    follow_jumps(search, called);
    if (search->paths == 1 && !search->is_incomplete)
        return search->found;
    /* With no way there at all, the loader has bound the call to some other function. */
    if (!search->paths && (!search->is_incomplete || is_binding_code(search->goal)))
        return (struct tail_path){.is_unexplained = true};
    return (struct tail_path){true, true, 1, {{called.binary, called.symbol->start}}};
}

struct tail_path tail_path_between(struct tail_finder *finder, const struct address_space *space,
                                   const struct code_names *caller, const struct code_names *callee)
{
    if (!caller->binary || !callee->binary)
        return (struct tail_path){0};
    struct search search = {finder, space, .goal = function_at(callee->binary, callee->address)};
    return search_from(&search, caller);
}

struct tail_path tail_path_to_import(struct tail_finder *finder, const struct address_space *space,
                                     const struct code_names *caller, import_test *is_goal_import)
{
    static const struct symbol any = {.raw_name = ""};
    struct search search = {finder, space, {.symbol = &any}, .is_goal_import = is_goal_import};
    return caller->binary ? search_from(&search, caller) : search.found;
}
