/* Instruction text, from Capstone. Linking that would add milliseconds to the start of every
 * command, so it is loaded by the first that prints an instruction. */
#include "arch/arm64/encoding.h"

#include <inttypes.h>

#ifdef HAVE_CAPSTONE
#include <capstone/capstone.h>
#include <dlfcn.h>

#define QUOTED(number) #number
#define SONAME(major) "libcapstone.so." QUOTED(major)
#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

static bool print_by_capstone(uint32_t word, uint64_t address, struct buffer *out)
{
    void *library = dlopen(SONAME(CS_API_MAJOR), RTLD_LAZY);
    csh handle = 0;
    /* Versions have different names for the architecture, but one number. */
    if (!library || FUNCTION(library, cs_open)(CS_ARCH_ARM + 1, CS_MODE_LITTLE_ENDIAN, &handle))
        return false;
    cs_insn *insn = NULL;
    size_t count = FUNCTION(library, cs_disasm)(handle, (const uint8_t *)&word, sizeof word,
                                                address, 1, &insn);
    if (count) {
        buffer_printf(out, "%s%s%s", insn->mnemonic, insn->op_str[0] ? " " : "", insn->op_str);
        FUNCTION(library, cs_free)(insn, count);
    }
    FUNCTION(library, cs_close)(&handle);
    return count;
}
#else
static bool print_by_capstone(uint32_t word, uint64_t address, struct buffer *out)
{
    (void)word, (void)address, (void)out;
    return false;
}
#endif

static void print_register(struct buffer *out, char size, unsigned field)
{
    if (field == SP_OR_ZERO)
        buffer_printf(out, "%czr, ", size);
    else
        buffer_printf(out, "%c%u, ", size, field);
}

/* Capstone 4 predates these, and a profile of a threaded program is full of them. */
static bool print_atomic(uint32_t word, struct buffer *out)
{
    static const char *const operations[] = {"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                             "ldsmin", "ldumax", "ldumin", "swp"};
    static const char *const sizes[] = {"b", "h", "", ""};
    bool is_cas = matches(word, 0x3fa07c00, 0x08a07c00);
    unsigned size = bits(word, 31, 30), opcode = bits(word, 15, 12);
    if (!is_cas && (!matches(word, 0x3f200c00, 0x38200000) || opcode >= COUNT_OF(operations)))
        return false;
    buffer_printf(out, "%s%s%s%s ", is_cas ? "cas" : operations[opcode],
                  bit(word, is_cas ? 22 : 23) ? "a" : "", bit(word, is_cas ? 15 : 22) ? "l" : "",
                  sizes[size]);
    print_register(out, size == 3 ? 'x' : 'w', rm(word));
    print_register(out, size == 3 ? 'x' : 'w', rd(word));
    buffer_printf(out, "[%s]", arch_arm64.register_names[rn(word)]);
    return true;
}

void arm64_disassemble(struct span code, uint64_t address, struct buffer *out)
{
    static const char *const verbs[] = {
        [OP_LOAD] = "loads", [OP_STORE] = "stores", [OP_MODIFY] = "modifies"};
    uint32_t word = first_word(code);
    if (print_by_capstone(word, address, out) || print_atomic(word, out))
        return;
    struct instruction instruction;
    arm64_decode(code, address, &instruction);
    const struct memory_operand *access = &instruction.accesses[0];
    buffer_printf(out, ".inst 0x%08" PRIx32, word);
    if (instruction.access_count)
        buffer_printf(out, " // %s", verbs[access->op]);
    if (instruction.access_count && access->at.base != NO_REGISTER)
        buffer_printf(out, " through %s", arch_arm64.register_names[access->at.base]);
}
