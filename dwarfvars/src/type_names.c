/* Names of types, as source code writes them. */
#include "types.h"

#include <ctype.h>
#include <inttypes.h>

/** Entries that one name may be made of. Function types branch, so depth alone is no bound. */
#define NAME_BUDGET 128

struct namer {
    struct dwarfvars *vars;
    int budget;
};

/* No replacement is longer than what it replaces. */
static const struct spelling {
    const char *compiler, *source;
} spellings[] = {
    {"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
    {"long unsigned int", "unsigned long"},           {"long int", "long"},
    {"short unsigned int", "unsigned short"},         {"short int", "short"},
    {"__int128 unsigned", "unsigned __int128"},       {"(anonymous namespace)::", ""},
};

static bool is_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static const struct spelling *spelling_at(const char *text)
{
    for (const struct spelling *at = spellings; at < spellings + LENGTH(spellings); at++) {
        if (*text != *at->compiler)
            continue;
        size_t length = strlen(at->compiler);
        if (strncmp(text, at->compiler, length) == 0 &&
            !(is_word(text[length - 1]) && is_word(text[length])))
            return at;
    }
    return NULL;
}

const char *dv_respell(struct dwarfvars *vars, const char *name)
{
    char *text = malloc(strlen(name) + 1), *end = text;
    if (!text)
        abort();
    while (*name) {
        const struct spelling *spelling = end > text && is_word(end[-1]) ? NULL : spelling_at(name);
        if (spelling) {
            end = stpcpy(end, spelling->source);
            name += strlen(spelling->compiler);
        } else {
            *end++ = *name++;
        }
    }
    *end = '\0';
    const char *interned = dv_intern(vars, text);
    free(text);
    return interned;
}

const char *dv_keyword_of(int tag)
{
    switch (tag) {
    case DW_TAG_structure_type:
        return "struct";
    case DW_TAG_class_type:
        return "class";
    case DW_TAG_union_type:
        return "union";
    case DW_TAG_enumeration_type:
        return "enum";
    default:
        return NULL;
    }
}

static const char *own_name(struct dwarfvars *vars, Dwarf_Die *die)
{
    const char *name = dv_qualified_name(vars, die);
    const char *keyword = dv_keyword_of(dwarf_tag(die));
    if (!name)
        return keyword ? dv_format(vars, "%s (anonymous)", keyword) : "(unknown)";
    if (keyword && dv_language_of(vars, die) != DWARFVARS_FAMILY_C)
        keyword = dv_keyword_in_c(vars, die);
    return keyword ? dv_format(vars, "%s %s", keyword, name) : dv_respell(vars, name);
}

static const char *join(struct dwarfvars *vars, const char *name, const char *declarator)
{
    return dv_format(vars, "%s%s%s", name, *declarator && *declarator != '[' ? " " : "",
                     declarator);
}

static const char *declare(struct namer *namer, Dwarf_Die *die, const char *declarator,
                           size_t skipped);

static const char *declare_type_of(struct namer *namer, Dwarf_Die *die, const char *declarator)
{
    Dwarf_Die type;
    if (!dv_type_entry(namer->vars, die, &type) || !dv_unqualify(namer->vars, &type))
        return join(namer->vars, "void", declarator);
    return declare(namer, &type, declarator, 0);
}

/* Brackets and parameter lists bind more tightly than a star. */
static const char *enclosed(struct dwarfvars *vars, const char *declarator)
{
    return *declarator && *declarator != '[' && *declarator != '('
               ? dv_format(vars, "(%s)", declarator)
               : declarator;
}

static const char *declare_array(struct namer *namer, Dwarf_Die *die, const char *declarator,
                                 size_t skipped)
{
    struct dwarfvars *vars = namer->vars;
    struct dimension dimensions[MAX_DEPTH];
    size_t rank = dv_dimensions(vars, die, dimensions);
    if (dv_name(die) && !skipped) /* a vector, such as __m512i */
        return join(vars, own_name(vars, die), declarator);
    if (dv_language_of(vars, die) == DWARFVARS_FAMILY_RUST) {
        const char *element = declare_type_of(namer, die, "");
        return join(vars, dv_format(vars, "[%s; %" PRIu64 "]", element, dimensions[0].count),
                    declarator);
    }
    declarator = enclosed(vars, declarator);
    for (size_t i = skipped; i < rank; i++) /* a precision of 0 prints nothing for 0 */
        declarator = dv_format(vars, "%s[%.0" PRIu64 "]", declarator, dimensions[i].count);
    return declare_type_of(namer, die, declarator);
}

static const char *declare_function(struct namer *namer, Dwarf_Die *die, const char *declarator)
{
    struct dwarfvars *vars = namer->vars;
    const char *list = "";
    bool is_prototype = dv_flag(die, DW_AT_prototyped);
    FOR_CHILDREN(child, die) {
        const char *next = NULL;
        if (dwarf_tag(&child) == DW_TAG_formal_parameter && !dv_flag(&child, DW_AT_artificial))
            next = declare_type_of(namer, &child, "");
        else if (dwarf_tag(&child) == DW_TAG_unspecified_parameters && *list)
            next = "...";
        if (next)
            list = dv_format(vars, "%s%s%s", list, *list ? ", " : "", next);
        if (--namer->budget < 0)
            break;
    }
    if (!*list && is_prototype && dv_language_of(vars, die) == DWARFVARS_FAMILY_C)
        list = "void";
    return declare_type_of(namer, die, dv_format(vars, "%s(%s)", enclosed(vars, declarator), list));
}

static const char *declare_pointer(struct namer *namer, Dwarf_Die *die, const char *sign,
                                   const char *declarator)
{
    struct dwarfvars *vars = namer->vars;
    enum dwarfvars_family language = dv_language_of(vars, die);
    if ((language == DWARFVARS_FAMILY_RUST || language == DWARFVARS_FAMILY_GO) && dv_name(die))
        return join(vars, dv_name(die), declarator);
    Dwarf_Die owner;
    if (dv_follow(vars, die, DW_AT_containing_type, &owner) && dv_unqualify(vars, &owner))
        sign = dv_format(vars, "%s::*", declare(namer, &owner, "", 0));
    return declare_type_of(namer, die, dv_format(vars, "%s%s", sign, declarator));
}

bool dv_is_class_container(struct dwarfvars *vars, Dwarf_Die *die)
{
    const char *name = dv_name(die);
    return name && strncmp(name, "__class_", strlen("__class_")) == 0 && dv_is_fortran(vars, die);
}

static const char *fortran_bounds(struct dwarfvars *vars, const struct dimension *dimension)
{
    if (!dimension->count || !dimension->has_lower)
        return ":";
    if (dimension->lower == 1)
        return dv_format(vars, "%" PRIu64, dimension->count);
    return dv_format(vars, "%" PRId64 ":%" PRId64, (int64_t)dimension->lower,
                     (int64_t)(dimension->lower + dimension->count - 1));
}

static const char *fortran_array(struct dwarfvars *vars, Dwarf_Die *die, const char *element,
                                 size_t skipped)
{
    struct dimension dimensions[MAX_DEPTH];
    size_t rank = dv_dimensions(vars, die, dimensions) - skipped;
    const char *list = dwarf_hasattr(die, DW_AT_rank) ? ".." : fortran_bounds(vars, dimensions);
    for (size_t i = 1; i < rank; i++)
        list = dv_format(vars, "%s,%s", list, fortran_bounds(vars, &dimensions[i]));
    const char *attribute = dwarf_hasattr(die, DW_AT_allocated)    ? ", allocatable"
                            : dwarf_hasattr(die, DW_AT_associated) ? ", pointer"
                                                                   : "";
    return dv_format(vars, "%s%s (%s)", element, attribute, list);
}

static const char *fortran_class(struct namer *namer, Dwarf_Die *die)
{
    struct dwarfvars *vars = namer->vars;
    Dwarf_Die data;
    if (dwarf_child(die, &data) != 0 || !dv_type_entry(vars, &data, &data) ||
        !dv_unqualify(vars, &data) || !data.addr)
        return own_name(vars, die);
    const char *declared = declare_type_of(namer, &data, "");
    const char *name = dv_format(vars, "class(%s)", strcmp(declared, "void") ? declared : "*");
    return dwarf_tag(&data) == DW_TAG_array_type ? fortran_array(vars, &data, name, 0) : name;
}

/* DWARF has an allocatable scalar as a pointer too. */
static const char *fortran_name(struct namer *namer, Dwarf_Die *die, size_t skipped)
{
    struct dwarfvars *vars = namer->vars;
    uint64_t length = dv_number(die, DW_AT_byte_size, 0);
    switch (dwarf_tag(die)) {
    case DW_TAG_array_type:
        return fortran_array(vars, die, declare_type_of(namer, die, ""), skipped);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
        return dv_format(vars, "pointer to %s", declare_type_of(namer, die, ""));
    case DW_TAG_subroutine_type:
        return dv_intern(vars, "procedure");
    case DW_TAG_string_type:
        return length ? dv_format(vars, "character(len=%" PRIu64 ")", length)
                      : dv_intern(vars, "character(len=:)");
    default:
        return dv_is_class_container(vars, die) ? fortran_class(namer, die) : own_name(vars, die);
    }
}

/* C wraps a type around what is declared, so the declarator grows from the inside out. */
static const char *declare(struct namer *namer, Dwarf_Die *die, const char *declarator,
                           size_t skipped)
{
    if (!die->addr || --namer->budget < 0)
        return join(namer->vars, "(unknown)", declarator);
    if (dwarf_tag(die) == DW_TAG_array_type ? dv_is_fortran_array(namer->vars, die)
                                            : dv_is_fortran(namer->vars, die))
        return join(namer->vars, fortran_name(namer, die, skipped), declarator);
    switch (dwarf_tag(die)) {
    case DW_TAG_pointer_type:
    case DW_TAG_ptr_to_member_type:
        return declare_pointer(namer, die, "*", declarator);
    case DW_TAG_reference_type:
        return declare_pointer(namer, die, "&", declarator);
    case DW_TAG_rvalue_reference_type:
        return declare_pointer(namer, die, "&&", declarator);
    case DW_TAG_array_type:
        return declare_array(namer, die, declarator, skipped);
    case DW_TAG_subroutine_type:
        return declare_function(namer, die, declarator);
    default:
        return join(namer->vars, own_name(namer->vars, die), declarator);
    }
}

const char *dv_type_name(struct dwarfvars *vars, Dwarf_Die *die, size_t skipped)
{
    return declare(&(struct namer){vars, NAME_BUDGET}, die, "", skipped);
}
