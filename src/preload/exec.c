/* The functions that start programs. Each takes the shim out of LD_PRELOAD where the new program's
 * loader would complain of it, or might be killed for it. They may be called after vfork. */
#include "preload/real.h"
#include "preload/sandbox.h"
#include "preload/shared/kernel.h"
#include "preload/shared/program.h"
#include "preload/shared/text.h"
#include "preload/symbols.h"

#include <alloca.h>
#include <errno.h>
#include <stdarg.h>

#define VARIABLE "LD_PRELOAD="
#define SEPARATORS ": "

static const char *own_path;

/** Where an environment names the shim. */
struct mention {
    size_t index, count;     /* of the variable, and of all */
    const char *start, *end; /* with one separator; NULL if there is none */
};

static __attribute__((constructor)) void find_own_path(void)
{
    own_path = symbols_own_object()->l_name;
}

static struct mention find_mention(char *const *environment)
{
    struct mention mention = {0};
    if (!own_path)
        find_own_path();
    for (; environment && environment[mention.count]; mention.count++) {
        const char *item = text_after(environment[mention.count], VARIABLE);
        for (const char *next = NULL; item && *item; item = next) {
            const char *end = text_until(item, SEPARATORS);
            next = end + (*end != 0);
            if (text_after(item, own_path) == end)
                mention = (struct mention){mention.count, mention.count, item, next};
        }
    }
    return mention;
}

/* The file is out of reach after chroot, and may be after a change of user or mount namespace. */
static bool is_loadable(void)
{
    long fd = sandbox_is_entered() ? -EPERM : kernel_open(AT_FDCWD, own_path);
    if (fd >= 0)
        kernel_close(fd);
    return fd >= 0 || fd == -EMFILE || fd == -ENFILE;
}

/* `to` may be `variable` itself. */
static char *copy_without(char *to, const char *variable, struct mention mention)
{
    char *next = to;
    for (const char *from = variable; *from; from++) {
        if (from < mention.start || from >= mention.end)
            *next++ = *from;
    }
    *next = 0;
    return to;
}

static size_t copy_size(char *const *environment, struct mention mention)
{
    const char *variable = environment[mention.index];
    return (mention.count + 1) * sizeof(char *) + (size_t)(text_until(variable, "") - variable) + 1;
}

static char *const *copy_environment(char **to, char *const *environment, struct mention mention)
{
    char *variable = (char *)(to + mention.count + 1), **next = to;
    copy_without(variable, environment[mention.index], mention);
    for (size_t i = 0; i <= mention.count; i++) {
        if (i != mention.index || variable[sizeof VARIABLE - 1])
            *next++ = i == mention.index ? variable : environment[i];
    }
    return to;
}

/** Replaces `environment` with a copy on the caller's stack, if the shim must be left out. */
#define PREPARE(environment, is_foreign)                                                           \
    do {                                                                                           \
        struct mention mention = find_mention(environment);                                        \
        if (mention.start && (!is_loadable() || (is_foreign)))                                     \
            (environment) =                                                                        \
                copy_environment(alloca(copy_size(environment, mention)), environment, mention);   \
    } while (false)

/* A bad pointer is for the real function to refuse. */
static bool is_foreign_at(int directory, const char *path)
{
    return path && program_is_foreign(directory, path);
}

static bool is_foreign_in_path(const char *name)
{
    return name && command_is_foreign(name);
}

static int start_by_path(const char *path, char *const *arguments, char *const *environment)
{
    PREPARE(environment, is_foreign_at(AT_FDCWD, path));
    return REAL(execve)(path, arguments, environment);
}

/* While it can, the shim keeps to the function that was called, which another library may wrap. */
static int start_with_environ(const char *path, char *const *arguments, bool searches)
{
    char *const *environment = environ;
    PREPARE(environment, searches ? is_foreign_in_path(path) : is_foreign_at(AT_FDCWD, path));
    if (environment == environ)
        return (searches ? REAL(execvp) : REAL(execv))(path, arguments);
    return (searches ? REAL(execvpe) : REAL(execve))(path, arguments, environment);
}

EXPORTED int execve(const char *path, char *const *arguments, char *const *environment)
{
    return start_by_path(path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const *arguments)
{
    return start_with_environ(path, arguments, false);
}

EXPORTED int execvp(const char *name, char *const *arguments)
{
    return start_with_environ(name, arguments, true);
}

EXPORTED int execvpe(const char *name, char *const *arguments, char *const *environment)
{
    PREPARE(environment, is_foreign_in_path(name));
    return REAL(execvpe)(name, arguments, environment);
}

EXPORTED int fexecve(int fd, char *const *arguments, char *const *environment)
{
    PREPARE(environment, is_foreign_at(fd, ""));
    return REAL(fexecve)(fd, arguments, environment);
}

EXPORTED int execveat(int directory, const char *path, char *const *arguments,
                      char *const *environment, int flags)
{
    PREPARE(environment, is_foreign_at(directory, path));
    return REAL(execveat)(directory, path, arguments, environment, flags);
}

enum listing {
    LIST_ALONE,
    LIST_SEARCHES,
    LIST_HAS_ENVIRONMENT,
};

static int start_with_list(enum listing listing, const char *path, const char *first, va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    for (size_t i = 0; i <= count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    return listing == LIST_HAS_ENVIRONMENT
               ? start_by_path(path, arguments, va_arg(rest, char *const *))
               : start_with_environ(path, arguments, listing == LIST_SEARCHES);
}

#define DEFINE_LISTED(name, listing)                                                               \
    EXPORTED int name(const char *path, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = start_with_list(listing, path, first, rest);                                  \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
DEFINE_LISTED(execl, LIST_ALONE)
DEFINE_LISTED(execlp, LIST_SEARCHES)
DEFINE_LISTED(execle, LIST_HAS_ENVIRONMENT)

#define DEFINE_SPAWN(name, is_foreign)                                                             \
    EXPORTED int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,     \
                      const posix_spawnattr_t *attributes, char *const *arguments,                 \
                      char *const *environment)                                                    \
    {                                                                                              \
        PREPARE(environment, is_foreign);                                                          \
        return REAL(name)(pid, path, actions, attributes, arguments, environment);                 \
    }
DEFINE_SPAWN(posix_spawn, is_foreign_at(AT_FDCWD, path))
DEFINE_SPAWN(posix_spawnp, is_foreign_in_path(path))

/* These two take no environment, so the process's own is changed. A shell that can load the shim
 * does the rest itself. */
static void prepare_for_shell(void)
{
    struct mention mention = find_mention(environ);
    if (mention.start && !is_loadable())
        copy_without(environ[mention.index], environ[mention.index], mention);
}

EXPORTED int system(const char *command)
{
    prepare_for_shell();
    return REAL(system)(command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    prepare_for_shell();
    return REAL(popen)(command, mode);
}
