#include "binary/folds.h"

#include "base/buffer.h"
#include "base/text.h"
#include "binary/binary.h"

/* A jump, and a landing pad before it. */
#define MAX_THUNK_BYTES 9
#define MAX_NAMES_SHOWN 4
/* Thousands of trivial functions may be one. */
#define MAX_MEMBERS 256

struct known_fold {
    const struct symbol *key;
    struct fold *fold; /* NULL if it is none */
};

typedef VEC(struct symbol *) symbol_set;

struct folds folds_make(void)
{
    return (struct folds){.by_symbol = TABLE_OF(struct known_fold)};
}

static void fold_free(struct fold *fold)
{
    if (fold)
        vec_clear(&fold->members);
    free(fold);
}
DEFINE_OWNED(fold)

void folds_clear(struct folds *folds)
{
    TABLE_FOR(struct known_fold, known, &folds->by_symbol)
        fold_free(known->fold);
    table_clear(&folds->by_symbol);
    vec_clear(&folds->thunks);
}

static bool has_comment(const struct elf_file *file, const char *text)
{
    GElf_Shdr header;
    Elf_Scn *section = file ? elf_file_section(file, ".comment", &header) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

/* Where a function that is one jump leads, or 0. */
static uint64_t thunk_target(const struct binary *binary, const struct symbol *symbol)
{
    struct instruction instruction = {.flow = FLOW_NEXT};
    for (uint64_t at = symbol->start; at - symbol->start < symbol->size &&
                                      instruction.flow == FLOW_NEXT && !instruction.effect_count;
         at += MAX(instruction.length, 1))
        binary->arch->decode(binary_bytes_at(binary, at), at, &instruction);
    return instruction.flow == FLOW_JUMP ? instruction.target : 0;
}

static void index_binary(struct binary *binary)
{
    struct folds *folds = &binary->folds;
    VEC_FOR(symbol, &binary_symbols(binary)->functions.all) {
        uint64_t target =
            binary->arch && symbol->size <= MAX_THUNK_BYTES ? thunk_target(binary, symbol) : 0;
        if (target && target != symbol->start)
            vec_push(&folds->thunks, (struct thunk){target, symbol});
    }
    vec_sort_by_key(&folds->thunks);
    folds->is_indexed = true;
    folds->does_linker_drop_symbols =
        elf_file_section(binary->file, ".note.gnu.gold-version", &(GElf_Shdr){0}) ||
        has_comment(binary->file, "mold ");
    folds->can_linker_fold = folds->does_linker_drop_symbols || has_comment(binary->file, "LLD") ||
                             has_comment(binary->debug_file, "LLD");
}

static bool is_mangled(const char *name)
{
    return text_starts_with(name, "_Z") || text_starts_with(name, "_R");
}

/* As the complete and base variants of a constructor or destructor are, with C1 and C2. */
static bool are_variants(const char *a, const char *b)
{
    size_t i = 0;
    while (a[i] && a[i] == b[i])
        i++;
    return is_mangled(a) && i && (a[i - 1] == 'C' || a[i - 1] == 'D') && a[i] && b[i] &&
           strchr("012", a[i]) && strchr("012", b[i]) && strcmp(a + i + 1, b + i + 1) == 0;
}

/* Spares reading DWARF for the many aliases of the C library. */
static bool is_plain_alias(const struct folds *folds, const symbol_set *others,
                           const struct symbol *symbol)
{
    const char *name = symbol->raw_name;
    if (others->count &&
        (strchr(name, '@') || (!folds->can_linker_fold && text_starts_with(name, "__"))))
        return true;
    VEC_FOR(other, others) {
        bool is_same = strcmp((*other)->raw_name, name) == 0;
        if ((is_same && symbol->binding != STB_LOCAL) || are_variants((*other)->raw_name, name))
            return true;
    }
    return false;
}

static void find_symbols(struct binary *binary, struct symbol *first, symbol_set *found)
{
    const struct folds *folds = &binary->folds;
    const struct symbol_list *list = &binary_symbols(binary)->functions;
    vec_push(found, first);
    for (size_t i = vec_count_below(&list->aliases, first->start);
         i < vec_count_up_to(&list->aliases, first->start) && found->count < MAX_MEMBERS; i++) {
        if (!is_plain_alias(folds, found, &list->aliases.items[i]))
            vec_push(found, &list->aliases.items[i]);
    }
    /* A wrapper that the programmer wrote has its code described. */
    for (size_t i = vec_count_below(&folds->thunks, first->start);
         i < vec_count_up_to(&folds->thunks, first->start) && found->count < MAX_MEMBERS; i++) {
        struct symbol *thunk = folds->thunks.items[i].symbol;
        if (!is_plain_alias(folds, found, thunk) && binary_source_function(binary, first->start) &&
            !binary_source_function(binary, thunk->start))
            vec_push(found, thunk);
    }
}

static bool is_same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool have_same_source(const struct dwarfvars_function *a, const struct dwarfvars_function *b)
{
    return a && b && a->line == b->line && is_same_text(a->file, b->file);
}

/* Each unit has its own copy of an inline function. */
static bool is_same_function(const struct dwarfvars_function *a, const struct dwarfvars_function *b)
{
    if (a->linkage_name && b->linkage_name)
        return are_variants(a->linkage_name, b->linkage_name) ||
               (is_same_text(a->linkage_name, b->linkage_name) && have_same_source(a, b));
    return is_same_text(a->name, b->name) && have_same_source(a, b);
}

static void add_member(struct fold *fold, struct fold_member member)
{
    VEC_FOR(known, &fold->members) {
        if (known->function && member.function &&
            is_same_function(known->function, member.function))
            return;
    }
    if (member.name && fold->members.count < MAX_MEMBERS)
        vec_push(&fold->members, member);
}

/** What DWARF may call a symbol's function. gcc gives a static one no linkage name. */
struct spellings {
    char *raw, *plain;
};

static void spellings_clear(struct spellings *spellings)
{
    free(spellings->raw);
    free(spellings->plain);
}

static struct spellings spellings_of(const char *symbol)
{
    char *raw = string_format("%.*s", (int)symbol_length_without_clone(symbol), symbol);
    symbol_drop_version(raw);
    return (struct spellings){raw, demangle(raw)};
}

static bool is_spelled(const struct dwarfvars_function *function, const struct spellings *as)
{
    if (function->linkage_name)
        return is_same_text(function->linkage_name, as->raw) ||
               are_variants(function->linkage_name, as->raw);
    return is_same_text(function->name, as->plain ? as->plain : as->raw);
}

static void add_members_of(struct fold *fold, struct binary *binary, struct symbol *symbol,
                           bool may_be_codeless)
{
    struct dwarfvars *vars = binary_variables(binary);
    SCOPED(spellings) as = spellings_of(symbol->raw_name);
    struct fold_member member = {binary_function_name(binary, symbol), symbol->raw_name, NULL,
                                 false};
    size_t before = fold->members.count;
    bool is_defined = false;
    for (size_t i = 0; vars && (member.function = dwarfvars_function_over(vars, fold->entry, i));
         i++) {
        if (is_spelled(member.function, &as)) {
            add_member(fold, member);
            is_defined = true;
        }
    }
    const char *names[] = {as.raw, as.plain};
    bool is_in_any_unit = binary->folds.can_linker_fold ||
                          (vars && dwarfvars_folding_at(vars, fold->entry) == DWARFVARS_FOLDS_ANY);
    uint64_t near_pc = is_in_any_unit ? 0 : fold->entry;
    for (size_t i = 0; vars && may_be_codeless && i < COUNT_OF(names) && names[i]; i++) {
        for (size_t j = 0;
             (!is_defined || fold->members.count == before) &&
             (member.function = dwarfvars_function_without_code(vars, names[i], near_pc, j));
             j++)
            add_member(fold, member);
        is_defined |= fold->members.count > before;
    }
    member.function = NULL;
    /* Without DWARF, a C name may be an alias, and a jump may be a wrapper. */
    if (!is_defined && may_be_codeless && as.plain && symbol->start == fold->entry)
        add_member(fold, member);
}

/* Those whose symbols are gone, or are spelled in another way. */
static void add_members_without_symbol(struct fold *fold, struct binary *binary)
{
    struct dwarfvars *vars = binary_variables(binary);
    const struct dwarfvars_function *function = NULL;
    for (size_t i = 0; vars && (function = dwarfvars_function_over(vars, fold->entry, i)); i++) {
        if (!function->name || (!i && !dwarfvars_function_over(vars, fold->entry, 1)))
            continue;
        OWNED_MEMORY char *plain = function->linkage_name ? demangle(function->linkage_name) : NULL;
        const char *name = names_intern(binary->names, plain ? plain : function->name);
        add_member(fold, (struct fold_member){name, NULL, function, false});
    }
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct fold_member *)left)->name,
                  ((const struct fold_member *)right)->name);
}

/* lld keeps the lines of every function that it folds, but the entry of just one. */
static bool starts_in_other_source(const struct fold *fold, struct binary *binary,
                                   const struct dwarfvars_function *described)
{
    struct debug_info *info = binary_debug_info(binary);
    unsigned line = 0;
    const char *file = info && described ? debug_info_source(info, fold->entry, &line) : NULL;
    if (!file || !line || !described->file)
        return false;
    if (strcmp(path_base_name(file), path_base_name(described->file)) != 0 ||
        line < described->line)
        return true;
    VEC_FOR(member, &fold->members) {
        const struct dwarfvars_function *other = member->function;
        if (other && is_same_text(other->file, described->file) && other->line > described->line &&
            other->line <= line)
            return true;
    }
    return false;
}

static void describe(struct fold *fold, struct binary *binary)
{
    const struct dwarfvars_function *described = binary_source_function(binary, fold->entry);
    while (described && described->caller)
        described = described->caller;
    vec_sort(&fold->members, by_name);
    SCOPED(buffer) name = {0};
    size_t shown = 0, with_code = 0;
    fold->has_one_source = true;
    VEC_FOR(member, &fold->members) {
        const struct dwarfvars_function *function = member->function;
        member->is_described = function && described && is_same_function(function, described);
        fold->has_one_source &= have_same_source(function, described);
        with_code += function && function->entry == fold->entry;
        if ((!shown || member->name != member[-1].name) && shown++ <= MAX_NAMES_SHOWN)
            buffer_printf(&name, "%s%s", name.size ? "|" : "",
                          shown <= MAX_NAMES_SHOWN ? member->name : "...");
    }
    fold->has_mixed_lines = with_code > 1 || starts_in_other_source(fold, binary, described);
    fold->name = names_intern(binary->names, buffer_text(&name));
}

static struct fold *fold_of(struct binary *binary, struct symbol *symbol)
{
    OWNED_VEC symbol_set symbols = {0};
    find_symbols(binary, symbol, &symbols);
    if (symbols.count == 1 && !binary->folds.does_linker_drop_symbols)
        return NULL;
    OWNED(fold) *fold = NEW(struct fold);
    fold->entry = symbol->start;
    VEC_FOR(each, &symbols)
        add_members_of(fold, binary, *each, symbols.count > 1);
    add_members_without_symbol(fold, binary);
    if (fold->members.count < 2)
        return NULL;
    describe(fold, binary);
    return TAKE(fold);
}

/* A function's unlikely blocks have a symbol of their own. */
static struct symbol *entry_symbol(struct binary *binary, struct symbol *symbol)
{
    const struct dwarfvars_function *function =
        strstr(symbol->raw_name, ".cold") ? binary_source_function(binary, symbol->start) : NULL;
    while (function && function->caller)
        function = function->caller;
    struct symbol *entry = function ? binary_function_symbol(binary, function->entry) : NULL;
    return entry ? entry : symbol;
}

const struct fold *binary_fold_at(struct binary *binary, uint64_t address)
{
    struct symbol *symbol = binary_function_symbol(binary, address);
    if (!symbol)
        return NULL;
    if (!binary->folds.is_indexed)
        index_binary(binary);
    bool is_new = false;
    struct known_fold *known = table_insert(&binary->folds.by_symbol, &symbol, &is_new);
    if (is_new)
        known->fold = fold_of(binary, entry_symbol(binary, symbol));
    return known->fold;
}

const struct fold_member *fold_member_for(const struct fold *fold,
                                          const struct dwarfvars_function *function)
{
    if (!function)
        return NULL;
    const struct fold_member *namesake = NULL;
    size_t namesakes = 0;
    VEC_FOR(member, &fold->members) {
        if (member->function && is_same_function(member->function, function))
            return member;
        SCOPED(spellings) as = spellings_of(member->symbol ? member->symbol : member->name);
        if (is_spelled(function, &as) ||
            (member->function && function->linkage_name &&
             is_same_text(member->function->linkage_name, function->linkage_name))) {
            namesake = member;
            namesakes++;
        }
    }
    return namesakes == 1 ? namesake : NULL;
}
