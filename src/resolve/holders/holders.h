/* Names what holds the heap memory that a sample touched.
 *
 * The evidence is in the code of the sample's stack, and in that of its block's allocation stack.
 * Before the first tracked block is named, samples from all over the recording vote on it. So a
 * name does not depend on filters, or on which samples were named before. */
#pragma once

#include "resolve/types/typing.h"

struct holders;

/** Borrows its arguments. */
struct holders *holders_new(struct names *names, struct code_resolver *code,
                            struct typed_functions *functions);
void holders_free(struct holders *holders);

/** Whether the votes bear on the sample. */
bool holders_has_block(const struct typing_input *input);
void holders_vote(struct holders *holders, const struct typing_input *input);
/** Interned, or NULL. Several are written as "a|b". */
const char *holders_find(struct holders *holders, const struct typing_input *input);
