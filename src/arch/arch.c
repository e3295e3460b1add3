/* The list of architectures. */
#include "arch/arch.h"

#include "arch/syscall_abi.h"
#include "base/word_list.h"

#include <sys/utsname.h>

extern const struct arch arch_x86_64, arch_arm64;

static const struct arch *const architectures[] = {&arch_x86_64, &arch_arm64};

extern const struct syscall_abi syscall_abi_x86, syscall_abi_arm;

static const struct syscall_abi *const syscall_abis[] = {&syscall_abi_x86, &syscall_abi_arm};

const struct syscall_abi *syscall_abi_of(const char *machine)
{
    for (size_t i = 0; machine && i < COUNT_OF(syscall_abis); i++) {
        if (name_is_among(machine, syscall_abis[i]->machines))
            return syscall_abis[i];
    }
    return NULL;
}

const struct arch *arch_of_elf_machine(unsigned elf_machine)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        if (architectures[i]->elf_machine == elf_machine)
            return architectures[i];
    }
    return NULL;
}

const struct arch *arch_of_host(void)
{
    struct utsname host = {0};
    uname(&host);
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        if (strcmp(architectures[i]->uname_machine, host.machine) == 0)
            return architectures[i];
    }
    return NULL;
}
