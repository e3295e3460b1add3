#include "analyze/filter/level_match.h"

#include "base/text.h"
#include "sample/estimate.h"

#include <strings.h>

static bool has_words(const char *text, const char *words)
{
    size_t length = strlen(words);
    for (const char *at = text; length && (at = strcasestr(at, words)); at++) {
        if ((at == text || at[-1] == ' ') && at[length] == ' ')
            return true;
    }
    return false;
}

static bool is_estimated_miss(const char *level, const char *pattern)
{
    static const struct {
        const char *name;
        enum estimated_level nearest;
    } misses[] = {{"L1 miss", LEVEL_L2}, {"L2 miss", LEVEL_L3}, {"L3 miss", NEAREST_L3_MISS}};
    for (size_t i = 0; i < COUNT_OF(misses); i++) {
        for (enum estimated_level far = misses[i].nearest; far < LEVEL_COUNT; far++) {
            if (level == estimated_level_name(far) && strcasecmp(pattern, misses[i].name) == 0)
                return true;
        }
    }
    return false;
}

bool level_implies(const char *level, const char *pattern)
{
    return (text_ends_with(level, " hit") && has_words(level, pattern)) ||
           is_estimated_miss(level, pattern);
}
