#include "resolve/wrappers.h"

#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

static const char *const library_objects[] = {
    "libc.so*",      "libc-[0-9]*",      "ld-linux*",     "ld-[0-9]*",
    "libstdc++.so*", "libc++.so*",       "libc++abi.so*", "libgcc_s.so*",
    "libstd-*.so",   "libjemalloc*",     "libtcmalloc*",  "libmimalloc*",
    "libtbbmalloc*", "lib[altm]san.so*", "libclang_rt.*", "libgfortran.so*"};

static const char *const library_files[] = {
    "*/include/c++/*",     "*/usr/include/*bits/*.h", "/rustc/*",
    "/rust/deps/*",        "*/library/alloc/src/*",   "*/library/core/src/*",
    "*/library/std/src/*", "*/hashbrown*/src/*"};

static const char *const library_functions[] = {"std::*",
                                                "__gnu_cxx::*",
                                                "__gnu_pbds::*",
                                                "__cxa_*",
                                                "operator new*",
                                                "_start",
                                                "__rust_*",
                                                "__rdl_*",
                                                "__rg_*",
                                                "__rustc::*",
                                                "_gfortran*",
                                                "_FortranA*",
                                                "Fortran::runtime::*"};

/* C++ programs have namespaces of these names too. */
static const char *const rust_library_paths[] = {"alloc::*", "core::*", "std::*", "hashbrown::*"};

/* The rest of Go's library is programs in its own right, whose variables say much. */
static const char *const go_library_functions[] = {
    "runtime.*", "internal/*", "reflect.*", "container/*", "sort.*",  "slices.*",
    "maps.*",    "sync.*",     "sync/*",    "strings.*",   "bytes.*", "unicode/*"};

/* These hand out memory under some other type than void *. */
static const char *const wrapper_functions[] = {"*::allocate", "*::operator new*",
                                                "*GlobalAlloc>::*", "*strdup", "*strndup"};

/* Without DWARF, only the name can tell what a function returns. */
static const char *const likely_wrappers[] = {"*[Mm]alloc*", "*[Cc]alloc*", "*[Rr]ealloc*",
                                              "*zalloc*",    "*memalign*",  "*memdup*"};

static const char *const allocator_entries[] = {
    "malloc",         "calloc",     "realloc", "aligned_alloc", "valloc",    "pvalloc", "memalign",
    "posix_memalign", "mmap",       "mmap64",  "mremap",        "_Zn[wa]m*", "mallocx", "rallocx",
    "je_*alloc*",     "tc_*alloc*", "tc_new*", "mi_*alloc*",    "mi_new*"};

bool is_allocator_entry(const char *raw_name)
{
    return MATCHES(raw_name, allocator_entries);
}

bool source_is_standard_library(const char *path)
{
    return MATCHES(path, library_files);
}

bool code_is_in_runtime(const struct code_names *code)
{
    return MATCHES(code->dso, library_objects);
}

static bool is_rust(const struct code_names *code)
{
    const struct symbol *symbol = binary_function_symbol(code->binary, code->address);
    return symbol && (text_starts_with(symbol->raw_name, "_R") ||
                      !fnmatch("_ZN*17h*E*", symbol->raw_name, 0));
}

/* In "<Type as Trait>::method" the type decides, unless it is a parameter or built in. */
static bool is_rust_library_path(const char *name)
{
    name += strspn(name, "<&[(");
    const char *trait = strstr(name, " as "), *separator = strstr(name, "::");
    if (trait && separator > trait)
        name = trait + strlen(" as ");
    return MATCHES(name, rust_library_paths);
}

static bool is_void_pointer(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    const struct dwarfvars_type *target =
        type && type->kind == DWARFVARS_POINTER ? dwarfvars_type_target(vars, type) : NULL;
    return target && target->kind == DWARFVARS_VOID;
}

bool function_returns_void_pointer(struct dwarfvars *vars,
                                   const struct dwarfvars_function *function)
{
    return is_void_pointer(vars, dwarfvars_function_result(vars, function)) &&
           (!is_void_pointer(vars, dwarfvars_function_parameter(vars, function, 0)) ||
            dwarfvars_function_parameter(vars, function, 1));
}

static enum frame_role role_by_name(const char *name, const struct wrapper_globs *wrappers)
{
    if (MATCHES(name, library_functions))
        return ROLE_LIBRARY;
    bool is_wrapper = MATCHES(name, wrapper_functions) ||
                      text_matches_any(name, wrappers->all.items, wrappers->all.count);
    return is_wrapper ? ROLE_WRAPPER : ROLE_USER;
}

/* gcc gives no addresses to a function that it made a copy of an identical one. */
static const struct dwarfvars_function *definition_without_code(const struct code_names *code)
{
    const struct symbol *symbol = binary_function_symbol(code->binary, code->address);
    struct dwarfvars *vars = symbol ? binary_variables(code->binary) : NULL;
    return vars ? dwarfvars_function_without_code(vars, symbol->raw_name, code->address, 0) : NULL;
}

enum frame_role frame_role_of(const struct code_names *code,
                              const struct dwarfvars_function *function,
                              const struct wrapper_globs *wrappers)
{
    if (code_is_in_runtime(code))
        return ROLE_LIBRARY;
    if (!code->binary)
        return ROLE_UNKNOWN;
    if (binary_go_function(code->binary, code->address))
        return MATCHES(function ? function->name : code->symbol, go_library_functions)
                   ? ROLE_LIBRARY
                   : ROLE_USER;
    if (function && source_is_standard_library(function->file))
        return ROLE_LIBRARY;
    bool is_inlined = function && function->caller;
    OWNED_MEMORY char *demangled =
        is_inlined && function->linkage_name ? demangle(function->linkage_name) : NULL;
    const char *symbol = is_inlined ? demangled : code->symbol;
    enum frame_role role = role_by_name(symbol, wrappers);
    if (role == ROLE_USER && function)
        role = role_by_name(function->name, wrappers);
    if (role != ROLE_USER)
        return role;
    if (!function)
        function = definition_without_code(code);
    if (function)
        return function_returns_void_pointer(binary_variables(code->binary), function)
                   ? ROLE_WRAPPER
                   : ROLE_USER;
    if (symbol && is_rust(code) && is_rust_library_path(symbol))
        return ROLE_LIBRARY;
    return MATCHES(symbol, likely_wrappers) ? ROLE_WRAPPER : ROLE_USER;
}
