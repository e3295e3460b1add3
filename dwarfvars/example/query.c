/* Answers from the command line what lives at a pc, and what is at an offset of a type. */
#include <dwarfvars.h>

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] = "usage: dwarfvars-query FILE pc ADDRESS\n"
                            "       dwarfvars-query FILE global ADDRESS\n"
                            "       dwarfvars-query FILE type NAME [OFFSET [WIDTH]]\n";

static uint64_t number(const char *text)
{
    char *end = NULL;
    uint64_t value = strtoull(text, &end, 0);
    if (*end || end == text || *text == '-')
        errx(2, "%s is not a number; write hexadecimal with 0x", text);
    return value;
}

static const char *known(const char *text)
{
    return text ? text : "?";
}

static void print_piece(struct dwarfvars *vars, const struct dwarfvars_live *live)
{
    static const char *const bases[] = {"0", "register", "cfa", "load bias", "thread block"};
    const struct dwarfvars_piece *piece = live->piece;
    if (piece->size != live->variable->type->size)
        printf("; bytes %" PRIu64 "-%" PRIu64, piece->offset, piece->offset + piece->size - 1);
    printf(piece->storage == DWARFVARS_IN_MEMORY ? " is at " : " equals ");
    if (piece->base == DWARFVARS_BASE_EXPRESSION) {
        const struct dwarfvars_frame unknown = {0};
        printf("an expression (%s)",
               dwarfvars_status_text(dwarfvars_evaluate(vars, piece, &unknown, &(uint64_t){0})));
        return;
    }
    printf("%s", bases[piece->base]);
    if (piece->base == DWARFVARS_BASE_REGISTER)
        printf(" %u", piece->base_register);
    if (piece->displacement)
        printf("%+" PRId64, piece->displacement);
}

static void print_variable(struct dwarfvars *vars, uint64_t pc,
                           const struct dwarfvars_variable *variable)
{
    printf("  %s: %s", variable->name, variable->type->name);
    size_t count = 0, printed = 0;
    const struct dwarfvars_live *live = dwarfvars_live_at(vars, pc, &count);
    for (size_t i = 0; i < count; i++) {
        if (live[i].variable == variable) {
            print_piece(vars, &live[i]);
            printed++;
        }
    }
    puts(printed ? "" : " is optimized out");
}

static bool show_pc(struct dwarfvars *vars, uint64_t pc)
{
    unsigned line = 0;
    const char *file = dwarfvars_line_at(vars, pc, &line);
    const struct dwarfvars_function *innermost = dwarfvars_function_at(vars, pc);
    for (const struct dwarfvars_function *at = innermost; at; at = at->caller) {
        printf("%s%s at %s:%u\n", known(at->name), at->caller ? " (inlined)" : "", known(file),
               line);
        const struct dwarfvars_variable *variable = NULL;
        for (size_t i = 0; (variable = dwarfvars_variable_at(vars, pc, i)); i++) {
            if (variable->function == at)
                print_variable(vars, pc, variable);
        }
        file = at->call_file;
        line = at->call_line;
    }
    return innermost;
}

static void print_place(struct dwarfvars *vars, const char *name, const struct dwarfvars_type *type,
                        uint64_t offset, unsigned width)
{
    struct dwarfvars_place place;
    if (!dwarfvars_type_at(vars, type, offset, width, &place))
        printf("%s has only %" PRIu64 " bytes\n", name, type->size);
    else if (place.leaf)
        printf("%s%s: byte %" PRIu64 " of %s\n", name, place.path, place.leaf_offset,
               place.leaf->name);
    else
        printf("%s%s\n", name, place.path);
}

static bool show_global(struct dwarfvars *vars, uint64_t address)
{
    uint64_t offset = 0;
    const struct dwarfvars_variable *variable = dwarfvars_global_at(vars, address, 0, &offset);
    if (variable)
        print_place(vars, variable->name, variable->type, offset, 0);
    return variable;
}

static void print_members(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    printf("%s: %" PRIu64 " bytes, aligned to %" PRIu64 "\n", type->name, type->size,
           dwarfvars_type_alignment(vars, type));
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0; (member = dwarfvars_type_member(vars, type, i)); i++)
        printf("%6" PRIu64 " %6" PRIu64 "  %s: %s\n", member->offset, member->size,
               member->name ? member->name : "(anonymous)", member->type->name);
}

static bool show_type(struct dwarfvars *vars, int count, char **words)
{
    const struct dwarfvars_type *type = NULL;
    for (size_t i = 0; (type = dwarfvars_type_named(vars, words[0], i)); i++) {
        if (count == 1)
            print_members(vars, type);
        else
            print_place(vars, type->name, type, number(words[1]),
                        count > 2 ? (unsigned)number(words[2]) : 0);
    }
    return dwarfvars_type_named(vars, words[0], 0);
}

static void warn_of_missing(void *context, const char *path)
{
    (void)context;
    warnx("%s is missing or from another build", path);
}

int main(int argc, char **argv)
{
    bool is_type = argc >= 4 && argc <= 6 && strcmp(argv[2], "type") == 0;
    bool is_pc = argc == 4 && strcmp(argv[2], "pc") == 0;
    if (!is_type && !is_pc && (argc != 4 || strcmp(argv[2], "global") != 0)) {
        fputs(usage, stderr);
        return 2;
    }
    int fd = open(argv[1], O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        err(1, "%s", argv[1]);
    Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
    if (!dwarf)
        errx(1, "%s: %s", argv[1], dwarf_errmsg(-1));
    const char *unusable = dwarfvars_unusable_dwz_file(dwarf);
    if (unusable)
        errx(1, "%s is missing or from another build", unusable);

    struct dwarfvars *vars = dwarfvars_new(dwarf);
    dwarfvars_on_missing_file(vars, warn_of_missing, NULL);
    bool is_found = is_type ? show_type(vars, argc - 3, argv + 3)
                            : (is_pc ? show_pc : show_global)(vars, number(argv[3]));
    if (!is_found)
        warnx("the DWARF of %s has no such %s", argv[1], argv[2]);
    dwarfvars_free(vars);
    dwarf_end(dwarf);
    close(fd);
    return !is_found;
}
