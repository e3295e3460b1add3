#include "analyze/name_match.h"

#include "base/text.h"
#include "binary/symbols.h"

#include <string.h>

const char *name_without_keyword(const char *name)
{
    static const char *const keywords[] = {"struct ", "class ", "union "};
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (text_starts_with(name, keywords[i]))
            return name + strlen(keywords[i]);
    }
    return name;
}

/* Past the bracket that closes the one at `at`, or else past that character alone. */
static const char *after_brackets(const char *at)
{
    size_t depth = 0;
    for (const char *next = at; *next; next++) {
        depth += *next == '<' || *next == '(';
        depth -= depth && (*next == ')' || (*next == '>' && next[-1] != '-'));
        if (!depth)
            return next + 1;
    }
    return at + 1;
}

static bool matches_from(const char *typed, const char *name)
{
    while (*typed && *name) {
        if (*typed == *name) {
            typed++;
            name++;
        } else if (*name == '<' && *typed == ':') {
            name = after_brackets(name);
        } else {
            return false;
        }
    }
    if (*name == '<')
        name = after_brackets(name);
    return !*typed && (!*name || strchr("(.[@", *name));
}

/* Go's scopes end in a slash or a dot, as in "go/token.(*File).unpack". But a compiler's suffix is
 * no name, and "[]main.Item" is no Item. */
static bool starts_word(const char *name, const char *at)
{
    if (at == name || at[-1] == ':' || at[-1] == ' ')
        return true;
    return strchr("./", at[-1]) && !strchr("[*", *name) && !text_starts_with(name, "map[") &&
           (size_t)(at - name) < symbol_length_without_clone(name);
}

bool name_abbreviates(const char *typed, const char *name)
{
    for (const char *at = name; *at && *typed && strcmp(at, "const") != 0;
         at = after_brackets(at)) {
        if (starts_word(name, at) && matches_from(typed, at))
            return true;
    }
    return false;
}
