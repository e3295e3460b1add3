/* The list of architectures. */
#include "arch/arch.h"

#include <sys/utsname.h>

extern const struct arch arch_x86_64, arch_arm64;

static const struct arch *const architectures[] = {&arch_x86_64, &arch_arm64};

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
