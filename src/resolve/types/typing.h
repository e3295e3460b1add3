/* Chooses the type of the data that a sample touched. A variable has its declared type; otherwise
 * the pointer, dataflow and allocation methods each give an answer, and this weighs them. */
#pragma once

#include "flow/read_modify_write.h"
#include "resolve/code.h"
#include "resolve/data.h"
#include "resolve/pointee.h"

enum type_method {
    TYPE_UNKNOWN,
    TYPE_VARIABLE,
    TYPE_POINTER,
    TYPE_DATAFLOW,
    TYPE_ALLOCATION,
};

struct data_type {
    enum type_method method;
    struct pointee at;              /* normalized */
    struct declaration declaration; /* of the variable that holds the place, whatever the method */
    unsigned width;                 /* that the source code accesses; 0 if not known */
    uint64_t header_bytes;          /* of a heap block, before its first object */
    enum unresolved unresolved;     /* why there is no type */
};

/** What is known of a sample before its type. */
struct typing_input {
    const struct address_space *space;
    const struct sample *sample;
    const struct code_names *code;
    const struct data_names *data;
    struct code_resolver *callers; /* names the frames of its stack */
};

struct typing;

struct typing *typing_new(void);
void typing_free(struct typing *typing);

/** The functions that it has decoded and typed. */
struct typed_functions *typing_functions(struct typing *typing);

/** Whether a pool carves the block up; see pools.h. */
bool typing_is_chunk(struct typing *typing, const struct allocation *allocation,
                     const struct heap_block *block);
/** The change in place that the instruction is part of, if any. */
struct read_modify_write typing_read_modify_write(struct typing *typing,
                                                  const struct code_names *code);

void typing_find(struct typing *typing, const struct typing_input *input, struct data_type *type);
/* What one method says on its own; normalized. */
struct pointee typing_by_dataflow(struct typing *typing, const struct typing_input *input);
struct pointee typing_by_pointer(struct typing *typing, const struct typing_input *input);

/** NULL for TYPE_UNKNOWN. */
const char *type_method_name(enum type_method method);
