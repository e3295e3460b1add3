#include "resolve/user_code.h"

#include "base/text.h"
#include "resolve/wrappers.h"

#include <string.h>

bool source_is_installed(const char *path)
{
    static const char *const folders[] = {"/usr/include/", "/include/c++/", "/.cargo/registry/"};
    for (size_t i = 0; path && i < COUNT_OF(folders); i++) {
        if (strstr(path, folders[i]))
            return true;
    }
    return false;
}

bool code_is_built_by_user(const struct code_names *code)
{
    static const char *const folders[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
                                          "/lib64/",  "/bin/",     "/sbin/"};
    for (size_t i = 0; code->binary && i < COUNT_OF(folders); i++) {
        if (text_starts_with(code->binary->path, folders[i]))
            return false;
    }
    return code->binary && !code_is_in_runtime(code) && binary_has_debug_info(code->binary);
}

static bool is_users(const struct code_names *code, const struct dwarfvars_function *function)
{
    return !source_is_installed(function->file) &&
           frame_role_of(code, function, &(struct wrapper_globs){0}) != ROLE_LIBRARY;
}

const char *user_srcline(struct names *names, const struct code_names *code, uint64_t address)
{
    const struct dwarfvars_function *function =
        code_has_own_lines(code) ? binary_source_function(code->binary, address) : NULL;
    if (function && is_users(code, function))
        return debug_info_line(binary_debug_info(code->binary), address);
    for (; function && function->caller; function = function->caller) {
        if (function->call_file && is_users(code, function->caller))
            return names_format(names, "%s:%u", path_base_name(function->call_file),
                                function->call_line);
    }
    return NULL;
}

bool user_code_spans(const struct code_names *code, uint64_t address)
{
    const struct dwarfvars_function *other = binary_source_function(code->binary, address);
    for (const struct dwarfvars_function *function =
             binary_source_function(code->binary, code->address);
         function; function = function->caller) {
        for (const struct dwarfvars_function *outer = other; outer; outer = outer->caller) {
            if (outer == function)
                return is_users(code, function);
        }
    }
    return false;
}
