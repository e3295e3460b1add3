/* Asks every kind of question about a file's code and data, and checks that the answers hold
 * together. With ROUNDS, it does so for that many copies whose DWARF is damaged at random.
 *
 * Usage: ask_everything FILE [ROUNDS] */
#include <dwarfvars.h>

#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STRIDE 13
#define DAMAGED_BYTES 8
#define REQUIRE(condition) ((condition) ? (void)0 : errx(1, "%s does not hold", #condition))

struct tally {
    size_t functions, pieces, globals;
};

static void ask_type(struct dwarfvars *vars, const struct dwarfvars_type *type, uint64_t seed)
{
    REQUIRE(type->name && type->plain->plain == type->plain);
    if (type->kind == DWARFVARS_POINTER)
        type = dwarfvars_type_target(vars, type);
    REQUIRE(dwarfvars_type_alignment(vars, type) > 0);
    dwarfvars_type_argument(vars, type, 0);
    dwarfvars_type_file(vars, type);
    struct dwarfvars_place place;
    if (type->size)
        REQUIRE(dwarfvars_type_at(vars, type, seed % type->size, 1U << seed % 4, &place));
    dwarfvars_type_at(vars, type, type->size + seed, 0, &place);
}

static void ask_code(struct dwarfvars *vars, uint64_t pc, struct tally *tally)
{
    static const struct dwarfvars_frame frame = {.cfa = 0x8000, .known_registers = UINT64_MAX};
    dwarfvars_line_at(vars, pc, &(unsigned){0});
    dwarfvars_call_returning_to(vars, pc);
    dwarfvars_variable_in(vars, pc, 0);
    const struct dwarfvars_function *function = dwarfvars_function_at(vars, pc);
    tally->functions += function != NULL;
    for (; function; function = function->caller) {
        ask_type(vars, dwarfvars_function_result(vars, function), pc);
        dwarfvars_function_parameter(vars, function, 0);
        dwarfvars_function_argument(vars, function, 0);
    }
    const struct dwarfvars_function *real = dwarfvars_function_over(vars, pc, 0);
    REQUIRE(!real || !real->caller);
    dwarfvars_function_without_code(vars, "main", pc, 0);
    dwarfvars_function_without_code(vars, "main", 0, 0);
    dwarfvars_folding_at(vars, pc);
    size_t count = 0;
    const struct dwarfvars_live *live = dwarfvars_live_at(vars, pc, &count);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(live[i].variable->name && live[i].variable->function);
        REQUIRE(live[i].piece->start_pc <= pc && pc < live[i].piece->end_pc);
        ask_type(vars, live[i].variable->type, pc);
        dwarfvars_overlaps_of(vars, live[i].variable, &(size_t){0});
        tally->pieces +=
            dwarfvars_evaluate(vars, live[i].piece, &frame, &(uint64_t){0}) == DWARFVARS_OK;
    }
    dwarfvars_local_at(vars, pc, &frame, frame.cfa - pc % 256, &(uint64_t){0});
}

static void ask_data(struct dwarfvars *vars, uint64_t address, struct tally *tally)
{
    uint64_t offset = 0;
    const struct dwarfvars_variable *global = dwarfvars_global_at(vars, address, 0, &offset);
    if (!global)
        return;
    tally->globals++;
    ask_type(vars, global->type, offset);
    REQUIRE(dwarfvars_global_holding(vars, address, 0, &offset));
    dwarfvars_variable_producer(vars, global);
    dwarfvars_variable_without_location(vars, global->name, 0);
    dwarfvars_removed_like(vars, global, 0);
    dwarfvars_global_named(vars, global->name, 0);
    dwarfvars_common_named(vars, global->name, 0);
    dwarfvars_type_named(vars, global->type->name, 0);
}

static void ask_file(Elf *elf, struct tally *tally)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!dwarf)
        return;
    struct dwarfvars *vars = dwarfvars_new(dwarf);
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
        for (uint64_t i = 0; (header.sh_flags & SHF_ALLOC) && i < header.sh_size; i += STRIDE)
            (header.sh_flags & SHF_EXECINSTR ? ask_code : ask_data)(vars, header.sh_addr + i,
                                                                    tally);
    }
    dwarfvars_free(vars);
    dwarf_end(dwarf);
}

/* The image is a private copy. */
static void damage(Elf *elf, unsigned seed)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    char *image = elf_rawfile(elf, NULL);
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (strncmp(name, ".debug_", strlen(".debug_")) != 0 || rand_r(&seed) % 2)
            continue;
        for (int i = 0; i < DAMAGED_BYTES && header.sh_size; i++)
            image[header.sh_offset + (unsigned)rand_r(&seed) % header.sh_size] =
                (char)rand_r(&seed);
    }
}

int main(int argc, char **argv)
{
    int fd = argc > 1 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        errx(2, "usage: ask_everything FILE [ROUNDS]");
    elf_version(EV_CURRENT);
    unsigned long rounds = argc > 2 ? strtoul(argv[2], NULL, 0) : 0;
    struct tally tally = {0};
    for (unsigned round = 0; round <= rounds; round++) {
        Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
        if (round)
            damage(elf, round);
        ask_file(elf, &tally);
        elf_end(elf);
    }
    printf("%zu pcs in functions, %zu pieces evaluated, %zu addresses in globals\n",
           tally.functions, tally.pieces, tally.globals);
    return !tally.functions || !tally.pieces || !tally.globals;
}
