/* Strings without libc, whose functions a sanitizer may intercept before it is ready for them. */
#pragma once

#include <stddef.h>

/** What follows the prefix, or NULL if the text does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++) {
        if (*text != *prefix)
            return NULL;
    }
    return text;
}

/** The first of the characters, or else the end. */
static inline const char *text_until(const char *text, const char *characters)
{
    for (; *text; text++) {
        for (const char *character = characters; *character; character++) {
            if (*text == *character)
                return text;
        }
    }
    return text;
}

/** The value of a variable, given as "NAME=", or NULL. */
static inline const char *environment_value(char *const *environment, const char *prefix)
{
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = text_after(*environment, prefix);
    return value;
}
