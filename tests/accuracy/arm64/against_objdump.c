/* Compares arm64's decoder with objdump, over the code of ELF files and over random words.
 *
 * Usage: against_objdump RANDOM_WORDS [FILE...] */
#include "arch/arm64/arm64.h"
#include "assembly.h"
#include "base/table.h"

#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PLACE UINT64_C(0x7654320)
#define BATCH 65536
#define MOST_LISTED 40

struct seen_word {
    uint32_t key;
};

struct tally {
    size_t defined, accesses, wrong;
};

static enum flow true_flow(const struct assembly *text)
{
    if (assembly_is(text, "b b.al b.nv bc.al bc.nv"))
        return FLOW_JUMP;
    if (assembly_is(text, "b.* bc.* cbz cbnz tbz tbnz"))
        return FLOW_BRANCH;
    if (assembly_is(text, "bl blr*"))
        return FLOW_CALL;
    if (assembly_is(text, "br bra[ab]*"))
        return FLOW_INDIRECT_JUMP;
    if (assembly_is(text, "ret*"))
        return FLOW_RETURN;
    return assembly_is(text, "udf brk hlt hvc smc dcps? drps eret* tcancel") ? FLOW_STOP
                                                                             : FLOW_NEXT;
}

static bool is_same_address(const struct assembly *text, const struct address_form *at)
{
    if (!text->is_known || at->has_hidden_part)
        return text->is_known != at->has_hidden_part &&
               (at->base == NO_REGISTER || at->base == text->base);
    if (text->has_label)
        return at->is_in_image && (uint64_t)at->displacement == PLACE + (uint64_t)text->label;
    enum index_extension narrow = text->is_index_signed ? INDEX_SIGNED_32 : INDEX_UNSIGNED_32;
    return !at->is_in_image && at->base == text->base && at->index == text->index &&
           at->displacement == text->displacement &&
           (at->index == NO_REGISTER ||
            (at->scale == 1U << text->shift &&
             at->index_extension == (text->is_index_narrow ? narrow : INDEX_WHOLE)));
}

static const char *access_fault(const struct assembly *text, const struct instruction *decoded)
{
    const struct memory_operand *access = &decoded->accesses[0];
    if (!text->width || !decoded->access_count)
        return text->width || decoded->access_count ? "access" : NULL;
    if (access->op != ((text->is_load ? OP_LOAD : 0) | (text->is_store ? OP_STORE : 0)))
        return "operation";
    if (access->width != text->width)
        return "width";
    if (!is_same_address(text, &access->at))
        return "address";
    if ((decoded->purpose == PURPOSE_PREFETCH) != assembly_is(text, "prf*"))
        return "purpose";
    if (!text->writes_back || !text->is_known)
        return NULL;
    const struct effect *step = &decoded->effects[MAX(decoded->effect_count, 1) - 1];
    bool is_right = step->target == text->base && step->operation == OPERATION_ADD &&
                    step->a.reg == text->base && step->b.constant == text->step;
    return is_right ? NULL : "write-back";
}

/* Armv8.9, Armv9.4 and later, which binutils 2.44 knows and the decoder does not. */
static bool is_too_new(const struct assembly *text)
{
    bool is_of_quadwords = strstr(text->operands, ".q") && !strstr(text->operands, "{za");
    return (is_of_quadwords && assembly_is(text, "ld[1-4][wdq] st[1-4][wdq]")) ||
           assembly_is(text, "addpt subpt gcs* ldiapp stilp ldclrp* ldsetp* swpp* rcw* rprfm") ||
           assembly_is(text, "mrrs msrr sysp tlbip");
}

static const char *fault_of(const struct assembly *text)
{
    struct instruction decoded;
    arm64_decode((struct span){(const uint8_t *)&text->word, sizeof text->word}, PLACE, &decoded);
    if (!text->is_defined || is_too_new(text))
        return NULL;
    if (decoded.flow != true_flow(text))
        return "flow";
    if (decoded.flow != FLOW_NEXT &&
        decoded.target != (text->has_label ? PLACE + (uint64_t)text->label : 0))
        return "target";
    if (instruction_written_registers(&decoded) != text->written)
        return "written registers";
    /* A read that is missed would hide that an address has escaped. */
    if (decoded.flow != FLOW_STOP && text->mentioned & ~text->written & ~decoded.reads)
        return "read registers";
    uint64_t page = PLACE & (assembly_is(text, "adrp") ? ~UINT64_C(0xfff) : UINT64_MAX);
    if (text->has_label && assembly_is(text, "adr*") &&
        (uint64_t)decoded.accesses[0].at.displacement != page + (uint64_t)text->label)
        return "label";
    return access_fault(text, &decoded);
}

static size_t check(const char *title, const uint32_t *words, size_t count)
{
    struct tally tally = {0};
    OWNED_MEMORY struct assembly *texts = allocate(BATCH, sizeof *texts);
    for (size_t i = 0; i < count; i++) {
        if (i % BATCH == 0)
            assembly_read(words + i, MIN(count - i, BATCH), texts);
        const struct assembly *text = &texts[i % BATCH];
        const char *fault = fault_of(text);
        tally.defined += text->is_defined;
        tally.accesses += text->width > 0;
        if (fault && tally.wrong++ < MOST_LISTED)
            printf("%s: %08x %s %s\n", fault, text->word, text->mnemonic, text->operands);
    }
    printf("%s: %zu words, %zu instructions, %zu accesses, %zu wrong\n", title, count,
           tally.defined, tally.accesses, tally.wrong);
    return tally.wrong + !tally.accesses;
}

/* Decoding does not depend on the place, so each word is tried once. */
static size_t check_file(const char *path)
{
    OWNED_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (!elf)
        errx(EXIT_FAILURE, "cannot read %s", path);
    SCOPED(table) words = TABLE_OF(struct seen_word);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;
        for (size_t at = 0; at + sizeof(uint32_t) <= data->d_size; at += sizeof(uint32_t))
            table_insert(&words, (const char *)data->d_buf + at, NULL);
    }
    elf_end(elf);
    return check(path, (const uint32_t *)words.entries, words.count);
}

/* Many encodings need a field to be all ones or all zeros, which chance alone seldom gives. */
static size_t check_random(size_t count)
{
    static const uint32_t fields[] = {0x1f, 0x3e0, 0x7c00, 0x1f0000, 0x3ffc00};
    unsigned short seed[3] = {1, 2, 3};
    OWNED_MEMORY uint32_t *words = allocate(count, sizeof *words);
    for (size_t i = 0; i < count; i++) {
        words[i] = (uint32_t)jrand48(seed);
        for (size_t j = 0; j < COUNT_OF(fields); j++) {
            long choice = nrand48(seed) % 12;
            words[i] = choice == 0   ? words[i] | fields[j]
                       : choice == 1 ? words[i] & ~fields[j]
                                     : words[i];
        }
    }
    return check("random", words, count);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(EXIT_FAILURE, "usage: against_objdump RANDOM_WORDS [FILE...]");
    elf_version(EV_CURRENT);
    size_t wrong = check_random(strtoul(argv[1], NULL, 10));
    for (int i = 2; i < argc; i++)
        wrong += check_file(argv[i]);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
