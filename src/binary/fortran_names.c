#include "binary/fortran_names.h"

#include "base/text.h"

#include <string.h>

/* Both compilers put the program's own names in lower case. */
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_$"

/* "__fields_MOD_halo", or from a submodule "__fields.more_MOD_halo". */
static bool parse_gfortran(const char *symbol, struct fortran_name *parsed)
{
    const char *module = symbol + strlen("__");
    const char *mark = module + strspn(module, NAME_LETTERS ".") - 1;
    if (mark <= module || !text_starts_with(mark, "_MOD_"))
        return false;
    *parsed = (struct fortran_name){module, (size_t)(mark - module), mark + strlen("_MOD_")};
    return *parsed->name;
}

/* "_QMfieldsFsolveEwork": a capital starts each of the module, submodule, host procedure and
 * block, and then the procedure, variable or constant. */
static bool parse_flang(const char *symbol, struct fortran_name *parsed)
{
    *parsed = (struct fortran_name){0};
    const char *at = symbol + strlen("_Q");
    for (size_t length; *at && strchr("MSFB", *at); at += 1 + length) {
        length = strspn(at + 1, NAME_LETTERS);
        if (*at == 'M')
            *parsed = (struct fortran_name){at + 1, length, NULL};
    }
    if (*at != 'P' && *at != 'E')
        return false;
    parsed->name = at + (text_starts_with(at, "EC") ? 2 : 1);
    return strspn(parsed->name, NAME_LETTERS);
}

bool fortran_name_parse(const char *symbol, struct fortran_name *parsed)
{
    if (text_starts_with(symbol, "_Q"))
        return parse_flang(symbol, parsed);
    return text_starts_with(symbol, "__") && parse_gfortran(symbol, parsed);
}
