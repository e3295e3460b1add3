#include "arch/arch.h"

#include "binary/binary.h"

#include <sys/utsname.h>

const struct arch *arch_of_binary(const struct binary *binary)
{
    return binary->file->header.e_machine == arch_x86_64.elf_machine ? &arch_x86_64 : NULL;
}

const struct arch *arch_of_host(void)
{
    struct utsname host;
    return uname(&host) == 0 && strcmp(host.machine, "x86_64") == 0 ? &arch_x86_64 : NULL;
}
