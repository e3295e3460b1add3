/* dwarfvars: which variable, type and member is at this address, at this pc.
 *
 * A pc is a link-time address. For a frame that is not the innermost, pass its return address
 * minus one. Ranges include their start and exclude their end.
 *
 * Everything that a function returns belongs to the handle and lasts until dwarfvars_free(). What
 * the DWARF does not say, or says in a broken way, is NULL, zero or false. Units are read when
 * first asked about, so a handle belongs to one thread at a time. Later releases may add members
 * at the end of the structs that the library allocates. Running out of memory aborts. */
#ifndef DWARFVARS_H
#define DWARFVARS_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dwarfvars;

/** dwz moves what several files share into one more, which libdw opens without checking it. This
 *  is that file's name if it is missing or has another id, else NULL. With the wrong file,
 *  answers would be wrong: find the right one and pass it to dwarf_setalt(). */
const char *dwarfvars_unusable_dwz_file(Dwarf *dwarf);
/** The name and id of that file, from .gnu_debugaltlink or from the .debug_sup of `dwz -5`, which
 *  libdw follows only from elfutils 0.196; NULL if there is none. They last as long as `dwarf`. */
const char *dwarfvars_dwz_link(Dwarf *dwarf, const void **id, size_t *id_size);
/** Whether a file is the one with that id, which is a build id or a checksum in .debug_sup. */
bool dwarfvars_dwz_file_has_id(Elf *elf, const void *id, size_t id_size);

/** Borrows `dwarf`, which must outlive the handle. */
struct dwarfvars *dwarfvars_new(Dwarf *dwarf);
void dwarfvars_free(struct dwarfvars *vars);

typedef void dwarfvars_missing_handler(void *context, const char *path);
/** The handler is called once for each split unit that is needed, but whose .dwo file is missing
 *  or from another build. */
void dwarfvars_on_missing_file(struct dwarfvars *vars, dwarfvars_missing_handler *handler,
                               void *context);

/** Gives the handles of the other files that are loaded with this one; NULL after the last. */
typedef struct dwarfvars *dwarfvars_others_getter(void *context, size_t index);
/** A type that this file only declares is then looked for in those, and so is a C++ type's name in
 *  C. Answers are kept. No handle may be used once one of the others is freed. */
void dwarfvars_look_in_others(struct dwarfvars *vars, dwarfvars_others_getter *getter,
                              void *context);

/** The source file of the instruction, with its directory, and its innermost line. */
const char *dwarfvars_line_at(struct dwarfvars *vars, uint64_t pc, unsigned *line);

/* Types */

enum dwarfvars_kind {
    DWARFVARS_VOID,
    DWARFVARS_INTEGER, /* also characters, booleans and plain enums */
    DWARFVARS_FLOAT,
    DWARFVARS_POINTER, /* also references, and Fortran's array descriptors, which start with one */
    DWARFVARS_ARRAY,  /* of one dimension, the one with the longest step; its elements may be arrays
                       */
    DWARFVARS_STRUCT, /* also classes and Rust enums */
    DWARFVARS_UNION,
    DWARFVARS_OTHER,
};

/** Qualifiers are dropped. Each unit has its own copy of a type; equal names share one address. */
struct dwarfvars_type {
    /* As source code has it: "elem_t", "struct order *", "long", "ns::Box<int>". Never NULL. */
    const char *name;
    enum dwarfvars_kind kind;           /* of `plain` */
    const struct dwarfvars_type *plain; /* without typedefs; itself if it is none */
    uint64_t size;                      /* bytes; 0 if not known */
    uint64_t count;                     /* of an array's elements; 0 if not known or flexible */
    /* What an array adds to a path that leaves indices out: "[]". Fortran writes all dimensions at
     * once, so the outermost array has "(:,:)" and the inner ones "". NULL for other kinds. */
    const char *subscripts;
    bool is_fortran;
};

struct dwarfvars_member {
    const char *name; /* NULL if anonymous; a base class has its type's name */
    const struct dwarfvars_type *type;
    uint64_t offset, size;         /* the bytes that it touches */
    unsigned bit_offset, bit_size; /* of a bit-field, from bit 0 of the byte at `offset` */
    bool is_base_class;
    bool is_variant; /* of a Rust enum: it overlaps the other variants */
};

/** What a pointer points to, or an array's element. A type that this unit only declares is given
 *  by its definition, if the file has just one, or has none and the others have one. */
const struct dwarfvars_type *dwarfvars_type_target(struct dwarfvars *vars,
                                                   const struct dwarfvars_type *type);
/** Members and base classes in order of offset; NULL after the last. Virtual bases have no fixed
 *  offset and are left out. In broken DWARF a type can contain itself, so bound any recursion. */
const struct dwarfvars_member *
dwarfvars_type_member(struct dwarfvars *vars, const struct dwarfvars_type *type, size_t index);
/** A template's type arguments in order; NULL after the last. */
const struct dwarfvars_type *
dwarfvars_type_argument(struct dwarfvars *vars, const struct dwarfvars_type *type, size_t index);
/** What a library's wrapper holds, if paths pass through it without a step of their own, as they do
 *  through Rust's Cell<T> and libstdc++'s __aligned_membuf<T>. NULL for any other type. */
const struct dwarfvars_type *dwarfvars_type_content(struct dwarfvars *vars,
                                                    const struct dwarfvars_type *type);
/** DWARF does not mark packed structs, so for those this is the most that the layout allows. */
uint64_t dwarfvars_type_alignment(struct dwarfvars *vars, const struct dwarfvars_type *type);
/** The file that defines a struct or union, with its directory. NULL for other types. */
const char *dwarfvars_type_file(struct dwarfvars *vars, const struct dwarfvars_type *type);
/** The distinct types of that name, with or without "struct"; NULL after the last. If there is
 *  none, those that have it inside a namespace or class, or else those made from a template of that
 *  name. This reads every unit. */
const struct dwarfvars_type *dwarfvars_type_named(struct dwarfvars *vars, const char *name,
                                                  size_t index);

#define DWARFVARS_PATH_BYTES 512

/** A place inside an object. Where several members of a union or bit-fields of a byte fit the
 *  access, they are all named, as in "u.i|f". A hole is "(padding)". Fortran's paths are written in
 *  its own way: "(9,239)%w(3)%heat". */
struct dwarfvars_place {
    const struct dwarfvars_type *element; /* the object's type without its outer arrays */
    uint64_t offset;                      /* into `element` */
    char member[DWARFVARS_PATH_BYTES];    /* inside `element`: "w[].packets"; "" for a scalar */
    char path[DWARFVARS_PATH_BYTES];      /* to follow the object's name: "[257].w[3].packets" */
    /* The innermost type that is certain; NULL in padding. */
    const struct dwarfvars_type *leaf;
    uint64_t leaf_offset; /* into `leaf` */
};

/** Describes an access of `width` bytes (0 if not known) by its first byte. False if the offset is
 *  outside the type; a flexible or one-element array at a struct's end has no end. */
bool dwarfvars_type_at(struct dwarfvars *vars, const struct dwarfvars_type *type, uint64_t offset,
                       unsigned width, struct dwarfvars_place *place);

/* Functions */

/** A function's code, or one inlined call of it. */
struct dwarfvars_function {
    const char *name;         /* with its namespaces and classes */
    const char *linkage_name; /* NULL in C */
    const char *file;         /* that defines it, with its directory */
    uint64_t entry;
    /* Where it was inlined; NULL and 0 for a real function. */
    const struct dwarfvars_function *caller;
    const char *call_file;
    unsigned call_line;
    unsigned line; /* of its definition */
    bool is_fortran;
};

/** The innermost function at the pc. */
const struct dwarfvars_function *dwarfvars_function_at(struct dwarfvars *vars, uint64_t pc);
/** Of kind DWARFVARS_VOID if it returns nothing. */
const struct dwarfvars_type *dwarfvars_function_result(struct dwarfvars *vars,
                                                       const struct dwarfvars_function *function);
/** The types of its parameters in order, `this` included; NULL after the last. */
const struct dwarfvars_type *dwarfvars_function_parameter(struct dwarfvars *vars,
                                                          const struct dwarfvars_function *function,
                                                          size_t index);
/** Its own template type arguments, then those of its class; NULL after the last. */
const struct dwarfvars_type *dwarfvars_function_argument(struct dwarfvars *vars,
                                                         const struct dwarfvars_function *function,
                                                         size_t index);

/* Identical code folding leaves several functions with one copy of their code. The other queries
 * answer for just one of them. */

/** Each real function that is said to have code at the pc; NULL after the last. */
const struct dwarfvars_function *dwarfvars_function_over(struct dwarfvars *vars, uint64_t pc,
                                                         size_t index);
/** The definitions that have no code, by linkage name or, lacking one, by name; NULL after the
 *  last. Only the unit of `near_pc` is read, or every unit if that is 0. */
const struct dwarfvars_function *dwarfvars_function_without_code(struct dwarfvars *vars,
                                                                 const char *name, uint64_t near_pc,
                                                                 size_t index);

/** Which functions a compiler folds by itself. */
enum dwarfvars_folding {
    DWARFVARS_FOLDS_ALIKE,  /* at most those over the same types */
    DWARFVARS_FOLDS_ANY,    /* also before it inlines them, as gcc does with -flto */
    DWARFVARS_FOLDS_UNSEEN, /* and leaves neither symbol nor entry, as rustc does */
};

enum dwarfvars_folding dwarfvars_folding_at(struct dwarfvars *vars, uint64_t pc);

/** A call that the compiler described. */
struct dwarfvars_call {
    /* Just after the call or jump. Where DWARF gives only a jump's start, one byte after that. */
    uint64_t return_pc;
    bool is_tail_call;
    /* NULL if the call is indirect. Its `entry` is 0 where this unit only declares it. */
    const struct dwarfvars_function *callee;
};

const struct dwarfvars_call *dwarfvars_call_returning_to(struct dwarfvars *vars,
                                                         uint64_t return_pc);
/** The calls of the real function at the pc, inlined code included; NULL after the last. */
const struct dwarfvars_call *dwarfvars_call_in(struct dwarfvars *vars, uint64_t pc, size_t index);

/* Variables */

struct dwarfvars_variable {
    const char *name;
    const struct dwarfvars_type *type;
    const struct dwarfvars_function *function; /* that declares it; NULL at file scope */
    bool is_parameter;
    unsigned line; /* of its declaration */
    bool is_external;
    bool is_in_common; /* a member of a Fortran COMMON block */
};

/** The languages that have a notation of their own. */
enum dwarfvars_family {
    DWARFVARS_FAMILY_OTHER, /* C++, and what is named in its manner */
    DWARFVARS_FAMILY_C,
    DWARFVARS_FAMILY_FORTRAN,
    DWARFVARS_FAMILY_GO,
    DWARFVARS_FAMILY_RUST,
};

/** Of a DW_LANG constant, whichever edition of the language that names. */
enum dwarfvars_family dwarfvars_language_family(int language);

/** The file that declares it, with its directory. */
const char *dwarfvars_variable_file(struct dwarfvars *vars,
                                    const struct dwarfvars_variable *variable);
/** The compiler of the unit that declares it. gcc adds its options. */
const char *dwarfvars_variable_producer(struct dwarfvars *vars,
                                        const struct dwarfvars_variable *variable);
/** The DW_LANG constant of the unit that declares it; 0 if it states none. */
int dwarfvars_variable_language(struct dwarfvars *vars, const struct dwarfvars_variable *variable);
/** The locals, statics and parameters in scope at the pc, innermost first, through lexical blocks
 *  and inlined calls; NULL after the last. */
const struct dwarfvars_variable *dwarfvars_variable_at(struct dwarfvars *vars, uint64_t pc,
                                                       size_t index);
/** As dwarfvars_variable_at(), for every scope of the real function at the pc. */
const struct dwarfvars_variable *dwarfvars_variable_in(struct dwarfvars *vars, uint64_t pc,
                                                       size_t index);
/** The global or static that holds the address, and the offset into it. `near_pc` is code that
 *  uses it, or 0: that unit is tried first, which spares reading the others. */
const struct dwarfvars_variable *dwarfvars_global_at(struct dwarfvars *vars, uint64_t address,
                                                     uint64_t near_pc, uint64_t *offset);
/** Likewise for a place in the file's thread-local block. */
const struct dwarfvars_variable *dwarfvars_thread_local_at(struct dwarfvars *vars, uint64_t place,
                                                           uint64_t near_pc, uint64_t *offset);
/** The global with this symbol name, as the unit of `near_pc` declares it, else as any defines it.
 *  This gives a type to a variable that lives in another file. */
const struct dwarfvars_variable *dwarfvars_global_named(struct dwarfvars *vars, const char *symbol,
                                                        uint64_t near_pc);

/** Every global or static that holds the address, which are several where equal constants were
 *  merged; NULL after the last. This reads every unit. */
const struct dwarfvars_variable *dwarfvars_global_holding(struct dwarfvars *vars, uint64_t address,
                                                          size_t index, uint64_t *offset);
/** The variables that are defined with this unqualified name but with no location, as gcc leaves an
 *  alias and a constant that it merged into another; NULL after the last. This reads every unit. */
const struct dwarfvars_variable *
dwarfvars_variable_without_location(struct dwarfvars *vars, const char *name, size_t index);
/** The statics outside functions that have the variable's unit and type, but neither a location nor
 *  a value, as gcc leaves a constant that it merged and then removed; NULL after the last. This
 *  reads every unit. */
const struct dwarfvars_variable *dwarfvars_removed_like(struct dwarfvars *vars,
                                                        const struct dwarfvars_variable *variable,
                                                        size_t index);

/** A Fortran COMMON block, as one procedure or module declares it. gfortran gives the members no
 *  location if it inlined that procedure, or with LTO. */
struct dwarfvars_common {
    const struct dwarfvars_variable *const *members; /* in order; there is at least one */
    size_t count;
};

/** Each declaration of the block that has this symbol; NULL after the last. This reads every unit,
 *  if one may be in Fortran. */
const struct dwarfvars_common *dwarfvars_common_named(struct dwarfvars *vars, const char *symbol,
                                                      size_t index);

/** A local that was given some of the same bytes of the frame as another. */
struct dwarfvars_overlap {
    const struct dwarfvars_variable *variable;
    int64_t start; /* from that of the other */
    bool has_code; /* false if the compiler left its block no addresses */
};

/** Those of a local, in any scope of its real function. Location lists are left out. An array or a
 *  large struct of a block with no code has no location, and is listed if it would fit the slot. */
const struct dwarfvars_overlap *dwarfvars_overlaps_of(struct dwarfvars *vars,
                                                      const struct dwarfvars_variable *local,
                                                      size_t *count);

/* Locations */

enum dwarfvars_storage {
    DWARFVARS_IN_MEMORY, /* base + displacement is the piece's address */
    DWARFVARS_AS_VALUE,  /* base + displacement is the piece's value, as for one in a register */
};

enum dwarfvars_base {
    DWARFVARS_BASE_ZERO,
    DWARFVARS_BASE_REGISTER,
    DWARFVARS_BASE_CFA,
    DWARFVARS_BASE_LOAD_BIAS,
    DWARFVARS_BASE_THREAD_BLOCK,
    DWARFVARS_BASE_EXPRESSION, /* not that simple: only dwarfvars_evaluate() can tell */
};

/** Where some bytes of a variable are, over a range of pcs. The frame base is already applied. */
struct dwarfvars_piece {
    uint64_t start_pc, end_pc; /* within the variable's scope */
    uint64_t offset, size;     /* the variable's bytes that it holds */
    enum dwarfvars_storage storage;
    enum dwarfvars_base base;
    unsigned base_register; /* in DWARF's numbering */
    int64_t displacement;
};

/** Every piece of a variable, for all its pcs; NULL after the last. */
const struct dwarfvars_piece *
dwarfvars_piece_of(struct dwarfvars *vars, const struct dwarfvars_variable *variable, size_t index);

#define DWARFVARS_MAX_LOADS 2

/** An address that is found by following pointers: start at the base, then `count` times add a
 *  displacement and load the pointer that is there. */
struct dwarfvars_loads {
    enum dwarfvars_base base; /* a register or the CFA */
    unsigned base_register;
    unsigned count;
    int64_t displacements[DWARFVARS_MAX_LOADS];
};

/** Whether the piece's address has that form, as those of variable-length arrays and of OpenMP's
 *  shared variables do. Code that makes the same loads then has the address. */
bool dwarfvars_piece_loads(const struct dwarfvars_piece *piece, struct dwarfvars_loads *loads);
/** Likewise where the piece is `addend` bytes beyond the last pointer, as captured variables are.
 */
bool dwarfvars_piece_loads_plus(const struct dwarfvars_piece *piece, struct dwarfvars_loads *loads,
                                int64_t *addend);

#define DWARFVARS_REGISTERS 64

/** What is known of a frame. Addresses here are run-time addresses. */
struct dwarfvars_frame {
    uint64_t load_bias;
    uint64_t cfa;             /* 0 if not known */
    uint64_t thread_block;    /* likewise */
    uint64_t known_registers; /* a bit for each, in DWARF's numbering */
    uint64_t registers[DWARFVARS_REGISTERS];
    /** Reads up to 8 bytes as a number; false if they are not known. May be NULL. */
    bool (*read)(const void *context, uint64_t address, unsigned size, uint64_t *value);
    const void *context;
};

enum dwarfvars_status {
    DWARFVARS_OK,
    DWARFVARS_OPTIMIZED_OUT,
    DWARFVARS_NEEDS_REGISTER,
    DWARFVARS_NEEDS_MEMORY,
    DWARFVARS_NEEDS_CFA,
    DWARFVARS_NEEDS_THREAD_BLOCK,
    DWARFVARS_NEEDS_ENTRY_VALUE,
    DWARFVARS_UNSUPPORTED,
    DWARFVARS_MALFORMED,
};

const char *dwarfvars_status_text(enum dwarfvars_status status);
/** The piece's address or value, as its `storage` says. */
enum dwarfvars_status dwarfvars_evaluate(struct dwarfvars *vars,
                                         const struct dwarfvars_piece *piece,
                                         const struct dwarfvars_frame *frame, uint64_t *result);

/** A variable with one of its pieces. */
struct dwarfvars_live {
    const struct dwarfvars_variable *variable;
    const struct dwarfvars_piece *piece;
};

/** The pieces that are valid at the pc, of the variables in scope there, innermost first. The
 *  array is made once for each pc. */
const struct dwarfvars_live *dwarfvars_live_at(struct dwarfvars *vars, uint64_t pc, size_t *count);
/** The variable of a frame at `pc` that is in memory at the run-time address, and the offset into
 *  it. NULL if there is none, or if scope and range cannot tell two apart. */
const struct dwarfvars_variable *dwarfvars_local_at(struct dwarfvars *vars, uint64_t pc,
                                                    const struct dwarfvars_frame *frame,
                                                    uint64_t address, uint64_t *offset);

#ifdef __cplusplus
}
#endif
#endif
