#include "tracee.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static void transfer(const struct tracee *tracee, enum __ptrace_request how, long set, void *values,
                     size_t size)
{
    ptrace(how, tracee->pid, set, &(struct iovec){values, size});
}

#ifdef __aarch64__
#define BREAKPOINT 0xd4200000L
#define BREAKPOINT_MASK 0xffffffffL
#define PC_PAST_BREAKPOINT 0
#define PC pc
#define TLS_TABLE_OFFSET 0

static void note_pointers(struct tracee *tracee)
{
    tracee->sp = tracee->registers.sp;
    transfer(tracee, PTRACE_GETREGSET, NT_ARM_TLS, &tracee->thread_pointer,
             sizeof tracee->thread_pointer);
}

struct registers tracee_sampled_registers(const struct tracee *tracee)
{
    struct registers registers = {0};
    for (unsigned i = 0; i < COUNT_OF(tracee->registers.regs); i++)
        registers_set(&registers, PERF_REG_ARM64_X0 + i, tracee->registers.regs[i]);
    registers_set(&registers, PERF_REG_ARM64_SP, tracee->sp);
    registers_set(&registers, PERF_REG_ARM64_PC, tracee->pc);
    return registers;
}
#else
#define BREAKPOINT 0xccL
#define BREAKPOINT_MASK 0xffL
#define PC_PAST_BREAKPOINT 1
#define PC rip
#define TLS_TABLE_OFFSET 8

static void note_pointers(struct tracee *tracee)
{
    tracee->sp = tracee->registers.rsp;
    tracee->thread_pointer = tracee->registers.fs_base;
}

struct registers tracee_sampled_registers(const struct tracee *tracee)
{
    const struct user_regs_struct *r = &tracee->registers;
    const uint64_t low[] = {r->rax, r->rbx, r->rcx, r->rdx, r->rsi,
                            r->rdi, r->rbp, r->rsp, r->rip, r->eflags};
    const uint64_t high[] = {r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    struct registers registers = {0};
    for (unsigned i = 0; i < COUNT_OF(low); i++)
        registers_set(&registers, PERF_REG_X86_AX + i, low[i]);
    for (unsigned i = 0; i < COUNT_OF(high); i++)
        registers_set(&registers, PERF_REG_X86_R8 + i, high[i]);
    return registers;
}
#endif

/* The signal that stopped it, or 0 if it has ended. */
static int wait_for_stop(struct tracee *tracee)
{
    int status = 0;
    if (waitpid(tracee->pid, &status, 0) < 0 || !WIFSTOPPED(status)) {
        tracee->pid = 0;
        tracee->has_failed = status != 0;
        return 0;
    }
    int signal = WSTOPSIG(status);
    tracee->pending_signal = signal == SIGTRAP || signal == SIGSTOP ? 0 : signal;
    transfer(tracee, PTRACE_GETREGSET, NT_PRSTATUS, &tracee->registers, sizeof tracee->registers);
    tracee->pc = tracee->registers.PC;
    note_pointers(tracee);
    return signal;
}

static void resume(const struct tracee *tracee, enum __ptrace_request how)
{
    ptrace(how, tracee->pid, NULL, (long)tracee->pending_signal);
}

/* Steps are several times faster when they wake no other CPU. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

struct error *tracee_start(struct tracee *tracee, char **command)
{
    stay_on_this_cpu();
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("cannot fork");
    if (pid == 0) {
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execvp(command[0], command);
        _exit(EXIT_FAILURE);
    }
    *tracee = (struct tracee){.pid = pid};
    if (!wait_for_stop(tracee))
        return error_new("cannot run %s under ptrace", command[0]);
    ptrace(PTRACE_SETOPTIONS, pid, NULL, (long)PTRACE_O_EXITKILL);
    return NULL;
}

void tracee_clear(struct tracee *tracee)
{
    if (tracee->pid && kill(tracee->pid, SIGKILL) == 0)
        wait_for_stop(tracee);
}

bool tracee_step(struct tracee *tracee)
{
    bool enters_handler = tracee->pending_signal;
    resume(tracee, PTRACE_SINGLESTEP);
    return wait_for_stop(tracee) == SIGTRAP && !enters_handler;
}

void tracee_run_for(struct tracee *tracee, unsigned microseconds)
{
    resume(tracee, PTRACE_CONT);
    usleep(microseconds);
    syscall(SYS_tgkill, tracee->pid, tracee->pid, SIGSTOP);
    while (wait_for_stop(tracee) != SIGSTOP && tracee->pid)
        resume(tracee, PTRACE_CONT);
}

struct error *tracee_run_to(struct tracee *tracee, uint64_t address)
{
    long word = ptrace(PTRACE_PEEKTEXT, tracee->pid, address, NULL);
    ptrace(PTRACE_POKETEXT, tracee->pid, address, (word & ~BREAKPOINT_MASK) | BREAKPOINT);
    while (tracee->pid && tracee->pc != address + PC_PAST_BREAKPOINT) {
        resume(tracee, PTRACE_CONT);
        wait_for_stop(tracee);
    }
    if (!tracee->pid)
        return error_new("the program ended before it reached the function");
    tracee->pc = tracee->registers.PC = address;
    ptrace(PTRACE_POKETEXT, tracee->pid, address, word);
    transfer(tracee, PTRACE_SETREGSET, NT_PRSTATUS, &tracee->registers, sizeof tracee->registers);
    return NULL;
}

uint64_t tracee_tls_table(const struct tracee *tracee)
{
    uint64_t table = 0;
    tracee_read(tracee, tracee->thread_pointer + TLS_TABLE_OFFSET, &table, sizeof table);
    return table;
}

struct span tracee_read(const struct tracee *tracee, uint64_t address, void *into, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    struct iovec local = {into, size}, remote = {(void *)address, size};
    ssize_t count = process_vm_readv(tracee->pid, &local, 1, &remote, 1, 0);
    return (struct span){into, count < 0 ? 0 : (size_t)count};
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static struct mmap_record parse_mapping(char *line)
{
    struct mmap_record mapping = {0};
    line[strcspn(line, "\n")] = '\0';
    mapping.start = strtoull(line, &line, 16);
    mapping.size = strtoull(line + 1, &line, 16) - mapping.start;
    mapping.protection = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
                         (line[3] == 'x' ? PROT_EXEC : 0);
    mapping.flags = line[4] == 'p' ? MAP_PRIVATE : MAP_SHARED;
    mapping.file_offset = strtoull(line + 5, &line, 16);
    mapping.inode.major = (uint32_t)strtoul(line, &line, 16);
    mapping.inode.minor = (uint32_t)strtoul(line + 1, &line, 16);
    mapping.inode.number = strtoull(line, &line, 10);
    mapping.path = line + strspn(line, " ");
    return mapping;
}

void tracee_announce(const struct tracee *tracee, struct machine *machine)
{
    OWNED_MEMORY char *path = string_format("/proc/%d/maps", tracee->pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    uint32_t pid = (uint32_t)tracee->pid;
    address_space_clear(&machine_thread(machine, pid, pid)->process->space);
    OWNED_MEMORY char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        struct record record = {
            .kind = RECORD_MMAP, .pid = pid, .tid = pid, .mapping = parse_mapping(line)};
        machine_apply(machine, &record);
    }
    (void)fclose(maps);
}
