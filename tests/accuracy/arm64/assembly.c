#include "assembly.h"

#include <ctype.h>
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __aarch64__
#define OBJDUMP "objdump"
#else
#define OBJDUMP "aarch64-linux-gnu-objdump"
#endif

#define MAX_OPERANDS 8
#define ZERO_REGISTER 32
#define LEAST_VECTOR_BYTES 16

struct operands {
    const char *all[MAX_OPERANDS + 1]; /* the rest are empty */
    unsigned count;
};

bool assembly_is(const struct assembly *assembly, const char *pattern)
{
    while (*pattern) {
        size_t length = strcspn(pattern, " ");
        if (pattern[0] == assembly->mnemonic[0]) {
            char one[sizeof assembly->mnemonic * 2];
            memcpy(one, pattern, length);
            one[length] = 0;
            if (!fnmatch(one, assembly->mnemonic, 0))
                return true;
        }
        pattern += length + (pattern[length] == ' ');
    }
    return false;
}

/* At the commas outside brackets. */
static struct operands split(char *text)
{
    struct operands operands = {{text}, *text != 0};
    for (int depth = 0; *text; text++) {
        depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
        if (*text == ',' && !depth && operands.count < MAX_OPERANDS) {
            *text = 0;
            operands.all[operands.count++] = text + 2;
        }
    }
    for (unsigned i = operands.count; i <= MAX_OPERANDS; i++)
        operands.all[i] = "";
    return operands;
}

static uint8_t register_of(const char *text)
{
    if (!strncmp(text, "sp", 2) || !strncmp(text, "wsp", 3))
        return isalpha(text[2 + (*text == 'w')]) ? ASSEMBLY_NONE : ASSEMBLY_SP;
    if (*text != 'x' && *text != 'w')
        return ASSEMBLY_NONE;
    if (!strncmp(text + 1, "zr", 2))
        return ZERO_REGISTER;
    return isdigit(text[1]) ? (uint8_t)strtoul(text + 1, NULL, 10) : ASSEMBLY_NONE;
}

static uint64_t bit_of(const char *text)
{
    uint8_t number = register_of(text);
    return number <= ASSEMBLY_SP ? UINT64_C(1) << number : 0;
}

static unsigned bytes_of(char letter)
{
    const char *letters = "bhsdq", *found = strchr(letters, letter);
    return letter == 'w' ? 4 : found && letter ? 1U << (found - letters) : 8;
}

/* {v1.4s, v2.4s}, {v1.b-v3.b}[3] or {z4.h} */
static unsigned list_length(const char *list)
{
    const char *dash = strchr(list, '-');
    unsigned length = 1;
    if (dash)
        return (unsigned)(strtoul(dash + 2, NULL, 10) - strtoul(list + 2, NULL, 10)) % 32 + 1;
    for (; *list != '}' && *list != '['; list++)
        length += *list == ',';
    return length;
}

static unsigned list_width(const struct assembly *assembly, const char *list, const char *address)
{
    char *element = NULL;
    unsigned lanes = (unsigned)strtoul(strchr(list, '.') + 1, &element, 10);
    unsigned in_register = bytes_of(*element), length = list_length(list);
    unsigned in_memory = bytes_of(assembly->mnemonic[strlen(assembly->mnemonic) - 1]);
    if (list[1] == 'v')
        return length * in_register * (!lanes || assembly_is(assembly, "ld?r") ? 1 : lanes);
    if (assembly_is(assembly, "ld1rq? ld1ro?"))
        return assembly->mnemonic[4] == 'q' ? 16 : 32;
    if (assembly_is(assembly, "ld1r*") || strstr(address, "[z") || strstr(address, ", z"))
        return in_memory;
    return length * LEAST_VECTOR_BYTES * in_memory / in_register;
}

/* `count` operands come before the address. */
static unsigned width_of(const struct assembly *assembly, const struct operands *operands,
                         unsigned count)
{
    const char *last = operands->all[count - 1], *mnemonic = assembly->mnemonic;
    char suffix = mnemonic[strlen(mnemonic) - 1];
    if (assembly_is(assembly, "prf*"))
        return 1;
    if (operands->all[0][0] == '{')
        return list_width(assembly, operands->all[0], operands->all[count]);
    if (assembly_is(assembly, "ld64b st64b*"))
        return 64;
    if (assembly_is(assembly, "ldg ldgm stg stgm stgp stzg stzgm st2g stz2g"))
        return strchr(mnemonic, '2') ? 32 : 16;
    if (*last == 'z' || *last == 'p')
        return *last == 'z' ? LEAST_VECTOR_BYTES : LEAST_VECTOR_BYTES / 8;
    unsigned bytes = suffix == 'w' || (strchr("bh", suffix) && !assembly_is(assembly, "ldrab"))
                         ? bytes_of(suffix)
                         : bytes_of(*last);
    return assembly_is(assembly, "ldp ldpsw stp l*[nx]p s*[nx]p casp*") ? 2 * bytes : bytes;
}

/* objdump 2.40 takes its second register for an index. */
static bool is_range_prefetch(const struct assembly *assembly)
{
    return assembly_is(assembly, "prfm") && assembly->operands[0] == '#' &&
           strtoul(assembly->operands + 1, NULL, 0) >= 0x18;
}

/* [base], [base, #offset], [base, #offset, mul vl], [base, index, sxtw #shift], and with a ! */
static void read_address(struct assembly *out, const char *text, const char *after)
{
    const char *second = strchr(text, ',');
    out->base = register_of(text + 1);
    out->is_known = out->base != ASSEMBLY_NONE && !assembly_is(out, "ldra[ab]");
    if (second && second[2] == '#') {
        out->displacement = strtoll(second + 3, NULL, 0);
        out->is_known &= !out->displacement || !strstr(second, "mul vl");
    } else if (second && !is_range_prefetch(out)) {
        const char *shift = strchr(second, '#');
        out->is_known &= second[2] != 'z';
        out->index = bit_of(second + 2) ? register_of(second + 2) : ASSEMBLY_NONE;
        out->is_index_narrow = second[2] == 'w';
        out->is_index_signed = strstr(second, "sxtw");
        out->shift = shift ? (uint8_t)strtoul(shift + 1, NULL, 0) : 0;
    }
    out->writes_back = *after || strchr(text, '!');
    out->step = *after == '#' ? strtoll(after + 1, NULL, 0) : out->displacement;
    out->written |= out->writes_back ? bit_of(text + 1) : 0;
}

static void read_access(struct assembly *out, const struct operands *operands, unsigned count)
{
    bool is_atomic = assembly_is(out, "ldadd* ldclr* ldeor* ldset* ld[su]max* ld[su]min* swp*");
    bool modifies = is_atomic || assembly_is(out, "cas*");
    out->is_store = modifies || assembly_is(out, "st*");
    out->is_load = modifies || !out->is_store;
    out->width = width_of(out, operands, count);
    if (is_atomic) {
        out->written = bit_of(operands->all[1]);
    } else if (assembly_is(out, "ld64b")) {
        out->written = bit_of(operands->all[0]) * 0xff & ~(UINT64_MAX << ASSEMBLY_SP);
    } else if (!out->is_store || assembly_is(out, "casp*")) {
        out->written = bit_of(operands->all[0]) | (count > 1 ? bit_of(operands->all[1]) : 0);
    } else if (assembly_is(out, "cas* stx* stlx* st64bv*")) {
        out->written = bit_of(operands->all[0]);
    }
    out->is_known = true;
    if (!out->has_label)
        read_address(out, operands->all[count], operands->all[count + 1]);
}

/* [x0]!, [x1]!, x2! or [x0]!, x1!, x2 */
static void read_copy_or_set(struct assembly *out, const struct operands *operands)
{
    out->width = 1;
    out->is_store = true;
    for (unsigned i = 0; i < operands->count; i++) {
        const char *operand = operands->all[i];
        out->written |= strchr(operand, '!') ? bit_of(operand + (*operand == '[')) : 0;
    }
}

/* objdump calls these by their numbers when it prints no aliases. */
static void read_system(struct assembly *out, const struct operands *operands)
{
    const char *const *all = operands->all;
    if (assembly_is(out, "hint")) {
        unsigned long number = strtoul(all[0] + 1, NULL, 0);
        out->written = number == 40                                  ? 1U << 16
                       : number >= 8 && number < 16 && !(number % 2) ? 1U << 17
                                                                     : 0;
    } else if (!strcmp(all[0], "#3") && !strcmp(all[1], "C7") && !strcmp(all[2], "C4") &&
               strchr("134", all[3][1])) { /* dc zva, gva and gzva */
        out->width = 64;
        out->mentioned = 0;
        out->is_store = out->is_known = true;
        out->base = bit_of(all[4]) ? register_of(all[4]) : ASSEMBLY_NONE;
    }
}

static void read_operands(struct assembly *out, uint64_t address)
{
    char text[sizeof out->operands];
    struct operands operands = split(memcpy(text, out->operands, sizeof text));
    unsigned before_address = 0;
    while (before_address < operands.count && operands.all[before_address][0] != '[')
        before_address++;
    for (unsigned i = 0; i < operands.count; i++)
        out->mentioned |= bit_of(operands.all[i]);
    const char *last = operands.all[operands.count - (operands.count > 0)];
    out->has_label = !strncmp(last, "0x", 2);
    if (assembly_is(out, "adrp"))
        address &= ~UINT64_C(0xfff);
    out->label = out->has_label ? (int64_t)(strtoull(last, NULL, 16) - address) : 0;
    if (assembly_is(out, "cpy[fpme]* set[gpme]*"))
        read_copy_or_set(out, &operands);
    else if (out->has_label && assembly_is(out, "ldr* prfm"))
        read_access(out, &operands, 1);
    else if (before_address < operands.count && !assembly_is(out, "adr"))
        read_access(out, &operands, before_address);
    else if (assembly_is(out, "hint sys"))
        read_system(out, &operands);
    else if (assembly_is(out, "bl blr*"))
        out->written = 1U << 30;
    else if (assembly_is(out, "svc"))
        out->written = 1;
    else if (!assembly_is(out, "br bra* ret* cbz cbnz tbz tbnz ccm[np] rmif setf* cterm* wf?t"))
        out->written = bit_of(operands.all[0]);
}

/* ADDRESS:<tab>MNEMONIC<tab>OPERANDS<tab or spaces>// COMMENT */
static void read_line(char *line, struct assembly *out, uint64_t address)
{
    char *comment = strstr(line, "//");
    size_t length = comment ? (size_t)(comment - line) : strlen(line);
    while (length && isspace(line[length - 1]))
        length--;
    line[length] = 0;
    const char *mnemonic = strsep(&line, "\t");
    snprintf(out->mnemonic, sizeof out->mnemonic, "%s", mnemonic);
    snprintf(out->operands, sizeof out->operands, "%s", line ? line : "");
    out->is_defined = *mnemonic != '.';
    if (out->is_defined)
        read_operands(out, address);
}

void assembly_read(const uint32_t *words, size_t count, struct assembly *out)
{
    FILE *input = tmpfile();
    if (!input || fwrite(words, sizeof *words, count, input) != count || fflush(input))
        err(EXIT_FAILURE, "cannot write objdump's input");
    char command[200], line[400];
    snprintf(command, sizeof command,
             OBJDUMP " -Dz -b binary -m aarch64 -M no-aliases --no-show-raw-insn /proc/%d/fd/%d",
             getpid(), fileno(input));
    FILE *text = popen(command, "r"); /* NOLINT(cert-env33-c): the command is our own */
    size_t done = 0;
    while (text && fgets(line, sizeof line, text)) {
        char *rest = NULL;
        uint64_t address = strtoull(line, &rest, 16);
        if (strncmp(rest, ":\t", 2) != 0 || address != done * sizeof *words || done == count)
            continue;
        out[done] = (struct assembly){words[done], .base = ASSEMBLY_NONE, .index = ASSEMBLY_NONE};
        read_line(rest + 2, &out[done++], address);
    }
    if (!text || pclose(text) || done != count)
        errx(EXIT_FAILURE, "%s gave %zu of %zu instructions", OBJDUMP, done, count);
    (void)fclose(input);
}
