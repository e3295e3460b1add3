/* Usage: single_step PATH MAPS COMMAND...
 *
 * Runs the command until it stops itself with SIGSTOP, or with FROM_EXEC set not at all, and then
 * one instruction at a time. Writes their addresses to PATH, and its last mappings to MAPS. */
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static void copy_maps(pid_t pid, FILE *out)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *in = fopen(path, "r");
    for (int byte = 0; in && (byte = getc(in)) != EOF;)
        putc(byte, out);
}

int main(int argc, char **argv)
{
    FILE *path = argc > 3 ? fopen(argv[1], "we") : NULL, *maps = path ? fopen(argv[2], "we") : NULL;
    if (!maps)
        return 2;
    pid_t pid = fork();
    if (!pid) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(argv[3], argv + 3);
        _exit(127);
    }
    int status = 0;
    waitpid(pid, &status, 0);
    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL);
    if (!getenv("FROM_EXEC") && !ptrace(PTRACE_CONT, pid, NULL, NULL))
        waitpid(pid, &status, 0);
    for (long last = 0; WIFSTOPPED(status) && status >> 16 != PTRACE_EVENT_EXIT;) {
        long ip = ptrace(PTRACE_PEEKUSER, pid, offsetof(struct user_regs_struct, rip), NULL);
        /* A repeated string instruction traps after each element. */
        if (ip != last)
            fwrite(&ip, sizeof ip, 1, path);
        last = ip;
        ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL);
        waitpid(pid, &status, 0);
    }
    copy_maps(pid, maps);
    return !WIFSTOPPED(status);
}
