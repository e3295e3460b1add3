#include "base/word_list.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* The bytes of a name such as operator<< or of an arrow, whose signs are no brackets; or 0. */
static size_t operator_length(const char *text, bool starts_word)
{
    static const char keyword[] = "operator";
    if (starts_word && text_starts_with(text, keyword))
        return strlen(keyword) + strspn(text + strlen(keyword), "<=>-");
    return text_starts_with(text, "->") ? strlen("->") : 0;
}

static size_t item_length(const char *text)
{
    size_t length = 0;
    for (unsigned depth = 0; text[length] && (depth || text[length] != ','); length++) {
        bool starts_word =
            !length || !(isalnum((unsigned char)text[length - 1]) || text[length - 1] == '_');
        size_t skipped = operator_length(text + length, starts_word);
        if (skipped)
            length += skipped - 1;
        else if (strchr("<([{", text[length]) && strpbrk(text + length, ">)]}"))
            depth++;
        else if (depth && strchr(">)]}", text[length]))
            depth--;
    }
    return length;
}

void word_list_split(struct word_list *list, const char *text)
{
    for (text += strspn(text, ", "); *text; text += strspn(text, ", ")) {
        size_t length = item_length(text), kept = length;
        while (text[kept - 1] == ' ')
            kept--;
        vec_push(&list->all, string_format("%.*s", (int)kept, text));
        text += length;
    }
}

void word_list_clear(struct word_list *list)
{
    VEC_FOR(word, &list->all)
        free(*word);
    vec_clear(&list->all);
}

bool name_is_among(const char *name, const char *list)
{
    while (*list) {
        size_t length = strcspn(list, ",");
        if (strlen(name) == length && strncasecmp(name, list, length) == 0)
            return true;
        list += length + (list[length] != 0);
    }
    return false;
}
