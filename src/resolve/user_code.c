#include "resolve/user_code.h"

#include "base/text.h"
#include "resolve/wrappers.h"

#include <string.h>

static bool is_under_any(const char *path, const char *const *folders, size_t count)
{
    for (size_t i = 0; path && i < count; i++) {
        if (strstr(path, folders[i]))
            return true;
    }
    return false;
}

bool source_is_installed(const char *path)
{
    static const char *const folders[] = {
        "/usr/include/", "/usr/local/include/", "/include/c++/", "/lib/gcc/",
        "/lib/clang/",   "/.cargo/registry/",   "/.cargo/git/",  "/.conan/",
        "/.conan2/",     "/vcpkg_installed/"};
    return is_under_any(path, folders, COUNT_OF(folders));
}

static bool is_in_system_folder(const struct binary *binary)
{
    static const char *const folders[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
                                          "/lib64/",  "/bin/",     "/sbin/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (text_starts_with(binary->path, folders[i]))
            return true;
    }
    return false;
}

bool code_is_built_by_user(const struct code_names *code)
{
    return code->binary && !is_in_system_folder(code->binary) && !code_is_in_runtime(code) &&
           binary_has_debug_info(code->binary);
}

/* A program that came with the system is still what the user has chosen to look at. */
static bool is_in_library(const struct code_names *code)
{
    return code_is_in_runtime(code) || code->dso[0] == '[' ||
           (is_in_system_folder(code->binary) && strstr(code->dso, ".so"));
}

static bool is_users(const struct code_names *code, const struct dwarfvars_function *function)
{
    if (binary_go_function(code->binary, code->address))
        return function->file &&
               !go_table_is_library(binary_go_table(code->binary), function->file);
    return !source_is_installed(function->file) &&
           frame_role_of(code, function, &(struct wrapper_globs){0}) != ROLE_LIBRARY;
}

/* The line table and the ranges of inlined calls can disagree, so that the user's function seems to
 * stand at a library's line. */
static bool is_users_line(const char *path)
{
    return path && !source_is_installed(path) && !source_is_standard_library(path);
}

struct user_frame user_frame_at(struct names *names, const struct code_names *code,
                                uint64_t address)
{
    if (!code->binary || is_in_library(code) || !code_has_own_lines(code))
        return (struct user_frame){0};
    const struct dwarfvars_function *function = binary_innermost_call(code->binary, address);
    unsigned line = 0;
    const char *path = binary_source_line(code->binary, address, &line);
    for (; function && !is_users(code, function); function = function->caller) {
        path = function->call_file;
        line = function->call_line;
    }
    if (!function || !line || !is_users_line(path))
        return (struct user_frame){.code = function ? code : NULL};
    return (struct user_frame){code, names_format(names, "%s:%u", path_base_name(path), line), path,
                               line};
}

bool user_code_spans(const struct code_names *code, uint64_t address)
{
    const struct dwarfvars_function *other = binary_innermost_call(code->binary, address);
    for (const struct dwarfvars_function *function =
             binary_innermost_call(code->binary, code->address);
         function; function = function->caller) {
        for (const struct dwarfvars_function *outer = other; outer; outer = outer->caller) {
            if (outer == function)
                return is_users(code, function);
        }
    }
    return false;
}
