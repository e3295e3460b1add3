/* Which numbers point to the object that a sample accessed. Naming asks about no other pointer, and
 * to point into just any mapping proves little: a PIN can, where the program is not relocated. */
#pragma once

#include "process/address_space.h"

struct accessed_object {
    struct range extent; /* the heap block, else the symbol, else the mapping; may be empty */
    struct range frame;  /* the innermost, if it holds the address: the stack may be growing */
    uint64_t address;
    uint64_t base;           /* the value of the access's base register; 0 if not known */
    uint64_t index_register; /* a set, of the one that the address and that base give away */
};

/** `instruction` made the access, and may be NULL. The sample must have an address or a base. */
struct accessed_object accessed_object_of(const struct address_space *space,
                                          const struct sample *sample,
                                          const struct instruction *instruction);
bool points_to_object(const struct accessed_object *object, uint64_t value);
