/* A layout's advice as sentences: the evidence, then the changes. */
#pragma once

#include "analyze/layout/layout.h"

/** What a reader has to know before moving a member. */
extern const char layout_caveat[];

struct sentences {
    VEC(char *) all;
};

/** None where there is nothing to gain. Names in them are not escaped. */
struct sentences advice_sentences(const struct layout *layout);
void sentences_clear(struct sentences *sentences);

/** The names of the members in one half of an arrangement, in their new order. Base classes and
 *  the vtable pointer are left out. */
struct sentences advice_member_names(const struct layout *layout,
                                     const struct arrangement *arrangement, enum half half);
/** Those that a split keeps together, as a list in a sentence. */
void advice_append_hot_members(struct buffer *text, const struct layout *layout,
                               const struct layout_change *split);
