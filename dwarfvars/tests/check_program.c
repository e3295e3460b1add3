/* Runs a program from programs/ and checks the library's answers about it while it runs.
 *
 * Usage: check_program LIBRARY FILE_WITH_ITS_DWARF */
#include "programs/expect.h"

#include <dwarfvars.h>

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#define TEXT_BYTES 1024
#define STACK_POINTER 7

/* rbx, rbp and r12 to r15: those that a call preserves. */
static const int saved_registers[] = {3, 6, 12, 13, 14, 15};

/* The program calls back with no context of ours. */
static struct {
    void *library;
    uint64_t load_bias;
    struct dwarfvars *vars;
    int checks, failures;
} program;

struct caller {
    uint64_t return_address, pc;
    struct dwarfvars_frame frame;
};

static bool read_memory(const void *context, uint64_t address, unsigned size, uint64_t *value)
{
    (void)context;
    *value = 0;
    memcpy(value, (const void *)address, size); // NOLINT(performance-no-int-to-ptr)
    return true;
}

/* What the unwinder calls a frame's CFA is that of the frame it called. */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct caller *caller = argument;
    struct dwarfvars_frame *frame = &caller->frame;
    if (frame->known_registers) {
        frame->cfa = _Unwind_GetCFA(context);
        return _URC_END_OF_STACK;
    }
    if (_Unwind_GetIP(context) != caller->return_address)
        return _URC_NO_REASON;
    frame->registers[STACK_POINTER] = _Unwind_GetCFA(context);
    frame->known_registers = 1U << STACK_POINTER;
    for (size_t i = 0; i < sizeof saved_registers / sizeof *saved_registers; i++) {
        frame->registers[saved_registers[i]] = _Unwind_GetGR(context, saved_registers[i]);
        frame->known_registers |= 1U << saved_registers[i];
    }
    return _URC_NO_REASON;
}

static struct caller caller_at(const void *return_address)
{
    struct caller caller = {
        .return_address = (uintptr_t)return_address,
        .pc = (uintptr_t)return_address - 1 - program.load_bias,
        .frame = {.load_bias = program.load_bias, .read = read_memory},
    };
    _Unwind_Backtrace(visit_frame, &caller);
    void *block = NULL;
    dlinfo(program.library, RTLD_DI_TLS_DATA, &block);
    caller.frame.thread_block = (uintptr_t)block;
    return caller;
}
#define CALLER() caller_at(__builtin_return_address(0))

static const char *shown(const char *text)
{
    return text ? text : "(none)";
}

static void check_text(const struct caller *caller, const char *found, const char *expected)
{
    program.checks++;
    if (strcmp(shown(found), shown(expected)) == 0)
        return;
    unsigned line = 0;
    const char *file = dwarfvars_line_at(program.vars, caller->pc, &line);
    warnx("%s:%u: expected %s, found %s", shown(file), line, shown(expected), shown(found));
    program.failures++;
}

static void check_number(const struct caller *caller, uint64_t found, uint64_t expected)
{
    char texts[2][TEXT_BYTES];
    snprintf(texts[0], TEXT_BYTES, "%lld", (long long)found);
    snprintf(texts[1], TEXT_BYTES, "%lld", (long long)expected);
    check_text(caller, texts[0], texts[1]);
}

static void append(char text[TEXT_BYTES], const char *separator, const char *part)
{
    size_t length = strlen(text);
    snprintf(text + length, TEXT_BYTES - length, "%s%s", separator, shown(part));
}

static const struct dwarfvars_variable *variable_holding(const struct caller *caller,
                                                         uint64_t address, uint64_t *offset)
{
    const struct dwarfvars_variable *variable =
        dwarfvars_local_at(program.vars, caller->pc, &caller->frame, address, offset);
    if (!variable)
        variable =
            dwarfvars_global_at(program.vars, address - program.load_bias, caller->pc, offset);
    if (!variable)
        variable = dwarfvars_thread_local_at(program.vars, address - caller->frame.thread_block,
                                             caller->pc, offset);
    return variable;
}

void expect_data(const void *address, size_t width, const char *path, const char *type,
                 const char *function)
{
    struct caller caller = CALLER();
    uint64_t offset = 0;
    const struct dwarfvars_variable *variable =
        variable_holding(&caller, (uintptr_t)address, &offset);
    struct dwarfvars_place place;
    if (!variable ||
        !dwarfvars_type_at(program.vars, variable->type, offset, (unsigned)width, &place)) {
        check_text(&caller, variable ? variable->name : NULL, path);
        return;
    }
    char text[TEXT_BYTES] = "";
    append(text, variable->name, place.path);
    check_text(&caller, text, path);
    check_text(&caller, place.element->name, type);
    check_text(&caller, variable->function ? variable->function->name : NULL, function);
    check_number(&caller, variable->line > 0, true);

    /* A static has the same function when it is found by its address alone. */
    variable =
        dwarfvars_global_at(program.vars, (uintptr_t)address - program.load_bias, 0, &offset);
    if (variable)
        check_text(&caller, variable->function ? variable->function->name : NULL, function);
}

static const struct dwarfvars_type *type_of_global(const struct caller *caller, const char *symbol)
{
    const struct dwarfvars_variable *global =
        dwarfvars_global_named(program.vars, symbol, caller->pc);
    if (!global)
        errx(1, "no global is named %s", symbol);
    return global->type;
}

void expect_target(const char *pointer, const void *address, size_t width, const char *path,
                   const char *type)
{
    struct caller caller = CALLER();
    const struct dwarfvars_type *target =
        dwarfvars_type_target(program.vars, type_of_global(&caller, pointer));
    uint64_t offset = (uintptr_t)address - *(const uintptr_t *)dlsym(program.library, pointer);
    struct dwarfvars_place place;
    bool is_inside = dwarfvars_type_at(program.vars, target, offset, (unsigned)width, &place);
    check_text(&caller, is_inside ? place.path : NULL, path);
    if (type)
        check_text(&caller, target->name, type);
    const struct dwarfvars_type *named = dwarfvars_type_named(program.vars, target->name, 0);
    check_number(&caller, named ? named->size : 0, target->size);
    check_number(&caller, dwarfvars_type_named(program.vars, target->name, 1) != NULL, false);
}

void expect_type(const char *global, const char *name, size_t size, size_t alignment)
{
    struct caller caller = CALLER();
    const struct dwarfvars_type *type = type_of_global(&caller, global);
    check_text(&caller, type->name, name);
    check_number(&caller, type->size, size);
    check_number(&caller, dwarfvars_type_alignment(program.vars, type), alignment);
}

void expect_functions(const char *names)
{
    struct caller caller = CALLER();
    char text[TEXT_BYTES] = "";
    for (const struct dwarfvars_function *at = dwarfvars_function_at(program.vars, caller.pc); at;
         at = at->caller) {
        append(text, *text ? " " : "", at->name);
        check_text(&caller, basename(shown(at->file)), "c_main.c");
        check_text(&caller, at->call_file, at->caller ? at->file : NULL);
        check_number(&caller, at->call_line != 0, at->caller != NULL);
    }
    check_text(&caller, text, names);
}

void expect_value(const char *variable, long value)
{
    struct caller caller = CALLER();
    size_t count = 0;
    const struct dwarfvars_live *live = dwarfvars_live_at(program.vars, caller.pc, &count);
    enum dwarfvars_status status = DWARFVARS_OPTIMIZED_OUT;
    uint64_t found = 0;
    for (size_t i = 0; i < count && status != DWARFVARS_OK; i++) {
        if (strcmp(live[i].variable->name, variable) != 0)
            continue;
        status = dwarfvars_evaluate(program.vars, live[i].piece, &caller.frame, &found);
        if (status == DWARFVARS_OK && live[i].piece->storage == DWARFVARS_IN_MEMORY)
            read_memory(NULL, found, sizeof found, &found);
    }
    check_text(&caller, dwarfvars_status_text(status), dwarfvars_status_text(DWARFVARS_OK));
    check_number(&caller, found, (uint64_t)value);
}

void expect_signature(const char *signature)
{
    struct caller caller = CALLER();
    const struct dwarfvars_function *function = dwarfvars_function_at(program.vars, caller.pc);
    const struct dwarfvars_type *type = NULL;
    char text[TEXT_BYTES] = "";
    append(text, dwarfvars_function_result(program.vars, function)->name, "(");
    for (size_t i = 0; (type = dwarfvars_function_parameter(program.vars, function, i)); i++)
        append(text, i ? ", " : "", type->name);
    append(text, ")", "<");
    for (size_t i = 0; (type = dwarfvars_function_argument(program.vars, function, i)); i++)
        append(text, i ? ", " : "", type->name);
    append(text, "", ">");
    check_text(&caller, text, signature);
}

void expect_calls(void (*function)(long), void (*callee)(long), const char *last)
{
    struct caller caller = CALLER();
    uint64_t entry = 0;
    const char *tail_callee = NULL;
    const struct dwarfvars_call *call = NULL;
    uint64_t pc = (uintptr_t)function - program.load_bias;
    for (size_t i = 0; (call = dwarfvars_call_in(program.vars, pc, i)); i++) {
        if (!call->callee)
            errx(1, "a direct call has no callee");
        if (call->is_tail_call)
            tail_callee = call->callee->name;
        else
            entry = call->callee->entry;
        check_number(&caller, dwarfvars_call_returning_to(program.vars, call->return_pc) == call,
                     true);
    }
    check_number(&caller, entry, (uintptr_t)callee - program.load_bias);
    check_text(&caller, tail_callee, last);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: check_program LIBRARY FILE_WITH_ITS_DWARF");
    struct link_map *map = NULL;
    program.library = dlopen(argv[1], RTLD_NOW);
    if (!program.library || dlinfo(program.library, RTLD_DI_LINKMAP, &map) != 0)
        errx(1, "%s", dlerror());
    Dwarf *dwarf = dwarf_begin(open(argv[2], O_RDONLY | O_CLOEXEC), DWARF_C_READ);
    if (!dwarf || dwarfvars_unusable_dwz_file(dwarf))
        errx(1, "cannot read the DWARF of %s", argv[2]);
    program.load_bias = map->l_addr;
    program.vars = dwarfvars_new(dwarf);

    ((void (*)(void))dlsym(program.library, "run"))();

    dwarfvars_free(program.vars);
    dwarf_end(dwarf);
    printf("%d checks, %d failed\n", program.checks, program.failures);
    return program.failures || !program.checks;
}
