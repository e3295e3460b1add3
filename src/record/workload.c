#include "record/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIGNAL_STATUS_BASE 128

/* If a standard descriptor is closed, the recording would take its number, and messages would
 * land in it. The stand-ins close at exec. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

static _Noreturn void run_child(char **command, int gate)
{
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(gate, &go, sizeof go)) == sizeof go) {
        execvp(command[0], command);
        int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static struct error *take_signals(struct workload *workload)
{
    /* A failed write is an error to report, and an ignored SIGCHLD would lose the status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    workload->ignores_interrupts = is_ignored(SIGINT);
    static const int followed[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(followed); i++) {
        if (followed[i] == SIGINT || !is_ignored(followed[i]))
            sigaddset(&set, followed[i]);
    }
    sigprocmask(SIG_BLOCK, &set, &workload->original_mask);
    workload->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return workload->signal_fd < 0 ? error_errno("cannot follow signals") : NULL;
}

static struct error *follow_signals_only(struct workload **out)
{
    OWNED(workload) *workload = NEW(struct workload);
    *workload = (struct workload){.signal_fd = -1, .has_ended = true, .gate = -1};
    TRY(take_signals(workload));
    *out = TAKE(workload);
    return NULL;
}

struct error *workload_fork(char **command, struct workload **out)
{
    fill_standard_descriptors();
    if (!command)
        return follow_signals_only(out);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("cannot start %s", command[0]);
    OWNED_FD int ours = ends[0];
    OWNED_FD int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("cannot start %s", command[0]);
    if (pid == 0) {
        close(ours);
        run_child(command, theirs);
    }
    close(descriptor_take(&theirs));
    OWNED(workload) *workload = NEW(struct workload);
    *workload = (struct workload){
        .pid = pid, .signal_fd = -1, .name = command[0], .gate = descriptor_take(&ours)};
    TRY(take_signals(workload));
    *out = TAKE(workload);
    return NULL;
}

void workload_free(struct workload *workload)
{
    if (!workload)
        return;
    if (workload->gate >= 0) {
        close(workload->gate);
        waitpid(workload->pid, NULL, 0);
    }
    descriptor_release(&workload->signal_fd);
    /* Ctrl-C ends whatever memprof does next. */
    if (workload->has_ended)
        sigprocmask(SIG_SETMASK, &workload->original_mask, NULL);
    free(workload);
}

struct error *workload_start(struct workload *workload)
{
    if (!workload->pid)
        return NULL;
    char go = 1;
    int cause = 0;
    if (send(workload->gate, &go, sizeof go, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(read(workload->gate, &cause, sizeof cause)) < 0)
        return error_new("%s was killed before it could start", workload->name);
    if (!cause) {
        close(descriptor_take(&workload->gate));
        return NULL;
    }
    errno = cause;
    struct error *error = error_errno("cannot run %s", workload->name);
    error->kind = cause == ENOENT ? ERROR_COMMAND_NOT_FOUND : ERROR_COMMAND_NOT_RUNNABLE;
    return error;
}

static void reap(struct workload *workload)
{
    int status = 0;
    if (workload->has_ended || waitpid(workload->pid, &status, WNOHANG) <= 0)
        return;
    workload->has_ended = true;
    if (WIFEXITED(status)) {
        workload->exit_status = WEXITSTATUS(status);
    } else if (!workload->was_terminated || WTERMSIG(status) != SIGTERM) {
        workload->fatal_signal = WTERMSIG(status);
        workload->has_dumped_core = WCOREDUMP(status);
        workload->exit_status = SIGNAL_STATUS_BASE + WTERMSIG(status);
    }
}

static void take_signal(struct workload *workload, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    /* The terminal signals the whole process group, and so does a workload that signals us. */
    bool is_ours_alone = info->ssi_code != SI_KERNEL || (number == SIGHUP && getsid(0) == getpid());
    /* A shell script starts its background jobs deaf to Ctrl-C, and still ends them by kill -INT.
     */
    bool is_unheard = number == SIGINT && workload->ignores_interrupts;
    bool is_from_workload = workload->pid && (pid_t)info->ssi_pid == workload->pid;
    if (is_from_workload || (is_unheard && !is_ours_alone))
        return;
    if (is_ours_alone && !workload->has_ended)
        kill(workload->pid, is_unheard ? SIGTERM : number);
    if (number != SIGUSR1 && number != SIGUSR2) {
        workload->stop_count++;
        workload->last_stop_signal = number;
    }
}

void workload_follow(struct workload *workload)
{
    struct signalfd_siginfo info;
    while (read(workload->signal_fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD)
            reap(workload);
        else
            take_signal(workload, &info);
    }
}

void workload_terminate(struct workload *workload)
{
    workload->was_terminated = true;
    if (!workload->has_ended)
        kill(workload->pid, SIGTERM);
}

/* sigabbrev_np would need glibc 2.32. */
static char *name_signal(int number)
{
#define NAMED(signal) [signal] = #signal
    static const char *const fatal[] = {
        NAMED(SIGHUP),    NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),    NAMED(SIGTRAP),
        NAMED(SIGABRT),   NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL),   NAMED(SIGUSR1),
        NAMED(SIGSEGV),   NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM),   NAMED(SIGTERM),
        NAMED(SIGSTKFLT), NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGVTALRM), NAMED(SIGPROF),
        NAMED(SIGPOLL),   NAMED(SIGPWR),  NAMED(SIGSYS),
    };
#undef NAMED
    const char *name = (size_t)number < COUNT_OF(fatal) ? fatal[number] : NULL;
    return name ? string_format("%s", name) : string_format("signal %d", number);
}

void workload_note_death(const struct workload *workload, struct notes *notes)
{
    int number = workload->fatal_signal;
    if (!number)
        return;
    OWNED_MEMORY char *signal_name = name_signal(number);
    OWNED_MEMORY char *note =
        string_format("the command was killed by %s (%s)%s", signal_name, strsignal(number),
                      workload->has_dumped_core ? " and dumped core" : "");
    if (number == SIGINT && workload->last_stop_signal == SIGINT)
        notes_add(notes, note);
    else
        notes_warn(notes, "%s", note);
}

int workload_wait(struct workload *workload)
{
    /* The first signal is the workload's to answer. Only a second gives up on it. */
    unsigned patience = MAX(workload->stop_count, 1);
    while (!workload->has_ended && workload->stop_count <= patience) {
        poll(&(struct pollfd){.fd = workload->signal_fd, .events = POLLIN}, 1, -1);
        workload_follow(workload);
    }
    return workload->has_ended ? workload->exit_status
                               : SIGNAL_STATUS_BASE + workload->last_stop_signal;
}
