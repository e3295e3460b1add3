#include "arch/arch.h"

#include <sys/utsname.h>

const struct arch *arch_for_machine(unsigned elf_machine)
{
    return elf_machine == arch_x86_64.elf_machine ? &arch_x86_64 : NULL;
}

const struct arch *arch_of_host(void)
{
    struct utsname host;
    return uname(&host) == 0 && strcmp(host.machine, "x86_64") == 0 ? &arch_x86_64 : NULL;
}
