#include "tracepoint/syscall_values.h"

#include "base/word_list.h"

#include <errno.h>
#include <inttypes.h>

/* Up to here all architectures have the same errors. */
#define LAST_COMMON_ERROR 34
#define LAST_USER_ERROR 133
#define HOST_HAS_USUAL_ERRORS (EDQUOT == 122)
#define CURRENT_DIRECTORY (-100)

/* Lists of names are as in struct syscall_abi. */
#define ERRORS                                                                                     \
    "1=PERM NOENT SRCH INTR IO NXIO 2BIG NOEXEC BADF CHILD AGAIN NOMEM ACCES FAULT NOTBLK BUSY "   \
    "EXIST XDEV NODEV NOTDIR ISDIR INVAL NFILE MFILE NOTTY TXTBSY FBIG NOSPC SPIPE ROFS MLINK "    \
    "PIPE DOM RANGE DEADLK NAMETOOLONG NOLCK NOSYS NOTEMPTY LOOP 42=NOMSG IDRM CHRNG L2NSYNC "     \
    "L3HLT L3RST LNRNG UNATCH NOCSI L2HLT BADE BADR XFULL NOANO BADRQC BADSLT 59=BFONT NOSTR "     \
    "NODATA TIME NOSR NONET NOPKG REMOTE NOLINK ADV SRMNT COMM PROTO MULTIHOP DOTDOT BADMSG "      \
    "OVERFLOW NOTUNIQ BADFD REMCHG LIBACC LIBBAD LIBSCN LIBMAX LIBEXEC ILSEQ RESTART STRPIPE "     \
    "USERS NOTSOCK DESTADDRREQ MSGSIZE PROTOTYPE NOPROTOOPT PROTONOSUPPORT SOCKTNOSUPPORT "        \
    "OPNOTSUPP PFNOSUPPORT AFNOSUPPORT ADDRINUSE ADDRNOTAVAIL NETDOWN NETUNREACH NETRESET "        \
    "CONNABORTED CONNRESET NOBUFS ISCONN NOTCONN SHUTDOWN TOOMANYREFS TIMEDOUT CONNREFUSED "       \
    "HOSTDOWN HOSTUNREACH ALREADY INPROGRESS STALE UCLEAN NOTNAM NAVAIL ISNAM REMOTEIO DQUOT "     \
    "NOMEDIUM MEDIUMTYPE CANCELED NOKEY KEYEXPIRED KEYREVOKED KEYREJECTED OWNERDEAD "              \
    "NOTRECOVERABLE RFKILL HWPOISON 512=RESTARTSYS RESTARTNOINTR RESTARTNOHAND NOIOCTLCMD "        \
    "RESTART_RESTARTBLOCK"
#define COMMON_CALLS                                                                               \
    "424=pidfd_send_signal io_uring_setup io_uring_enter io_uring_register open_tree move_mount "  \
    "fsopen fsconfig fsmount fspick pidfd_open clone3 close_range openat2 pidfd_getfd "            \
    "faccessat2 process_madvise epoll_pwait2 mount_setattr quotactl_fd landlock_create_ruleset "   \
    "landlock_add_rule landlock_restrict_self memfd_secret process_mrelease futex_waitv "          \
    "set_mempolicy_home_node cachestat fchmodat2 map_shadow_stack futex_wake futex_wait "          \
    "futex_requeue statmount listmount lsm_get_self_attr lsm_set_self_attr lsm_list_modules "      \
    "mseal setxattrat getxattrat listxattrat removexattrat open_tree_attr file_getattr "           \
    "file_setattr"
#define SIGNALS                                                                                    \
    "1=HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT "    \
    "STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"
#define DESCRIPTOR_BITS "11=NONBLOCK 19=CLOEXEC"

enum argument_kind {
    ARGUMENT_NAMED,
    ARGUMENT_DESCRIPTOR,
    ARGUMENT_DIRECTORY,
    ARGUMENT_HEX,
    ARGUMENT_OCTAL,
    ARGUMENT_OPEN_FLAGS,
    ARGUMENT_PROTECTION,
    ARGUMENT_MAP_FLAGS,
};

struct argument_style {
    const char *calls; /* with commas; NULL for all */
    const char *arguments;
    enum argument_kind kind;
    const char *values; /* of the bits of `mask`, or of the whole if that is 0 */
    uint64_t mask;
    const char *bits;
    const char *zero;
};

/* The first that matches counts. */
/* clang-format off */
static const struct argument_style styles[] = {
    {NULL, "dfd,olddfd,newdfd,from_dfd,to_dfd,mountdirfd", .kind = ARGUMENT_DIRECTORY},
    {"execveat", "fd", .kind = ARGUMENT_DIRECTORY},
    {NULL, "fd,oldfd,newfd,fildes,epfd,fd_in,fd_out,in_fd,out_fd,pidfd",
     .kind = ARGUMENT_DESCRIPTOR},
    {"open,openat,open_by_handle_at", "flags", .kind = ARGUMENT_OPEN_FLAGS},
    {"open,openat,creat,mkdir,mkdirat,chmod,fchmod,fchmodat,fchmodat2,mknod,mknodat,mq_open,umask",
     "mode,mask", .kind = ARGUMENT_OCTAL},
    {NULL, "prot", ARGUMENT_PROTECTION, .bits = "READ WRITE EXEC SEM 24=GROWSDOWN GROWSUP",
     .zero = "NONE"},
    {"mmap,mmap2,mmap_pgoff", "flags", ARGUMENT_MAP_FLAGS,
     "1=SHARED PRIVATE SHARED_VALIDATE 8=DROPPABLE", 0xf,
     .bits = "4=FIXED ANONYMOUS 8=GROWSDOWN 11=DENYWRITE EXECUTABLE LOCKED NORESERVE POPULATE "
     "NONBLOCK STACK HUGETLB SYNC FIXED_NOREPLACE"},
    {"madvise,process_madvise", "behavior",
     .values = "NORMAL RANDOM SEQUENTIAL WILLNEED DONTNEED 8=FREE REMOVE DONTFORK DOFORK MERGEABLE "
     "UNMERGEABLE HUGEPAGE NOHUGEPAGE DONTDUMP DODUMP WIPEONFORK KEEPONFORK COLD PAGEOUT "
     "POPULATE_READ POPULATE_WRITE DONTNEED_LOCKED COLLAPSE 100=HWPOISON SOFT_OFFLINE "
     "GUARD_INSTALL GUARD_REMOVE"},
    {"mremap", "flags", .bits = "MAYMOVE FIXED DONTUNMAP"},
    {"msync", "flags", .bits = "ASYNC INVALIDATE SYNC"},
    {"mlockall", "flags", .bits = "CURRENT FUTURE ONFAULT"},
    {"mlock2", "flags", .bits = "ONFAULT"},
    {"memfd_create", "flags", .bits = "CLOEXEC ALLOW_SEALING HUGETLB NOEXEC_SEAL EXEC"},
    {"mbind,set_mempolicy", "mode", .mask = 0xff,
     .values = "DEFAULT PREFERRED BIND INTERLEAVE LOCAL PREFERRED_MANY WEIGHTED_INTERLEAVE",
     .bits = "13=NUMA_BALANCING RELATIVE_NODES STATIC_NODES"},
    {"mbind,move_pages", "flags", .bits = "STRICT MOVE MOVE_ALL"},
    {"fadvise64,fadvise64_64", "advice",
     .values = "NORMAL RANDOM SEQUENTIAL WILLNEED DONTNEED NOREUSE"},
    {"lseek,llseek", "whence", .values = "SET CUR END DATA HOLE"},
    {"access,faccessat,faccessat2", "mode", .bits = "X W R", .zero = "F"},
    {"faccessat2", "flags", .bits = "8=SYMLINK_NOFOLLOW EACCESS 12=EMPTY_PATH"},
    {"newfstatat,fstatat64,statx,unlinkat,linkat,fchownat,fchmodat2,utimensat,execveat",
     "flag,flags", .bits = "8=SYMLINK_NOFOLLOW REMOVEDIR SYMLINK_FOLLOW NO_AUTOMOUNT EMPTY_PATH "
     "STATX_FORCE_SYNC STATX_DONT_SYNC"},
    {"statx", "mask", .bits = "TYPE MODE NLINK UID GID ATIME MTIME CTIME INO SIZE BLOCKS BTIME "
     "MNT_ID DIOALIGN"},
    {"renameat2", "flags", .bits = "NOREPLACE EXCHANGE WHITEOUT"},
    {"fcntl,fcntl64", "cmd",
     .values = "DUPFD GETFD SETFD GETFL SETFL GETLK SETLK SETLKW SETOWN GETOWN SETSIG GETSIG "
     "GETLK64 SETLK64 SETLKW64 SETOWN_EX GETOWN_EX 36=OFD_GETLK OFD_SETLK OFD_SETLKW "
     "1024=SETLEASE GETLEASE NOTIFY 1030=DUPFD_CLOEXEC SETPIPE_SZ GETPIPE_SZ ADD_SEALS GET_SEALS"},
    {"flock", "cmd", .bits = "SH EX NB UN"},
    {"ioctl", "cmd", ARGUMENT_HEX,
     .values = "21505=TCGETS TCSETS TCSETSW TCSETSF 21518=TIOCSCTTY TIOCGPGRP TIOCSPGRP "
     "21523=TIOCGWINSZ TIOCSWINSZ 21531=FIONREAD 21537=FIONBIO 21584=FIONCLEX FIOCLEX"},
    {"pipe2,dup3,eventfd2,epoll_create1,accept4,inotify_init1,signalfd4,timerfd_create",
     "flags", .bits = DESCRIPTOR_BITS},
    {"epoll_ctl", "op", .values = "1=ADD DEL MOD"},
    {"socket,socketpair", "family",
     .values = "UNSPEC LOCAL INET 10=INET6 16=NETLINK PACKET 29=CAN TIPC BLUETOOTH 38=ALG "
     "40=VSOCK 44=XDP"},
    {"socket,socketpair", "type", .values = "1=STREAM DGRAM RAW RDM SEQPACKET DCCP 10=PACKET",
     .mask = 0xf, .bits = DESCRIPTOR_BITS},
    {"sendto,sendmsg,sendmmsg,recvfrom,recvmsg,recvmmsg", "flags",
     .bits = "OOB PEEK DONTROUTE CTRUNC PROBE TRUNC DONTWAIT EOR WAITALL FIN SYN CONFIRM RST "
     "ERRQUEUE NOSIGNAL MORE WAITFORONE 26=ZEROCOPY 29=FASTOPEN CMSG_CLOEXEC"},
    {"futex,futex_time32", "op", .mask = 0x7f,
     .values = "WAIT WAKE FD REQUEUE CMP_REQUEUE WAKE_OP LOCK_PI UNLOCK_PI TRYLOCK_PI WAIT_BITSET "
     "WAKE_BITSET WAIT_REQUEUE_PI CMP_REQUEUE_PI LOCK_PI2", .bits = "7=PRIVATE_FLAG CLOCK_REALTIME"},
    {"clone,unshare", "clone_flags,unshare_flags",
     .bits = "8=VM FS FILES SIGHAND PIDFD PTRACE VFORK PARENT THREAD NEWNS SYSVSEM SETTLS "
     "PARENT_SETTID CHILD_CLEARTID DETACHED UNTRACED CHILD_SETTID NEWCGROUP NEWUTS NEWIPC NEWUSER "
     "NEWPID NEWNET IO"},
    {"wait4,waitid", "options",
     .bits = "NOHANG UNTRACED EXITED CONTINUED 24=NOWAIT 29=NOTHREAD ALL CLONE"},
    {"kill,tkill,tgkill,rt_sigaction,rt_sigqueueinfo,rt_tgsigqueueinfo,pidfd_send_signal", "sig",
     .values = SIGNALS},
    {"rt_sigprocmask", "how", .values = "BLOCK UNBLOCK SETMASK"},
    {NULL, "which_clock,clockid",
     .values = "REALTIME MONOTONIC PROCESS_CPUTIME_ID THREAD_CPUTIME_ID MONOTONIC_RAW "
     "REALTIME_COARSE MONOTONIC_COARSE BOOTTIME REALTIME_ALARM BOOTTIME_ALARM 11=TAI"},
    {"getitimer,setitimer", "which", .values = "REAL VIRTUAL PROF"},
    {"getrlimit,setrlimit,prlimit64", "resource",
     .values = "CPU FSIZE DATA STACK CORE RSS NPROC NOFILE MEMLOCK AS LOCKS SIGPENDING MSGQUEUE "
     "NICE RTPRIO RTTIME"},
    {"sched_setscheduler", "policy", .values = "NORMAL FIFO RR BATCH 5=IDLE DEADLINE EXT",
     .mask = 0xff, .bits = "30=RESET_ON_FORK"},
    {"prctl", "option",
     .values = "1=SET_PDEATHSIG GET_PDEATHSIG GET_DUMPABLE SET_DUMPABLE 15=SET_NAME GET_NAME "
     "21=GET_SECCOMP SET_SECCOMP CAPBSET_READ CAPBSET_DROP 29=SET_TIMERSLACK GET_TIMERSLACK "
     "35=SET_MM SET_CHILD_SUBREAPER GET_CHILD_SUBREAPER SET_NO_NEW_PRIVS GET_NO_NEW_PRIVS "
     "GET_TID_ADDRESS SET_THP_DISABLE GET_THP_DISABLE 1398164801=SET_VMA"},
    {"arch_prctl", "option", .values = "4097=SET_GS SET_FS GET_FS GET_GS"},
    {"getrandom", "flags", .bits = "NONBLOCK RANDOM INSECURE"},
    {NULL, "addr,new_addr,start,brk,off,newsp,tls,arg,arg2,arg3,arg4,arg5,flags",
     .kind = ARGUMENT_HEX},
};
/* clang-format on */

/* Empty if the list, which may be NULL, has no name for the number. */
static struct span name_in(const char *list, uint64_t wanted)
{
    for (uint64_t number = 0; list && *list; number++) {
        size_t length = strcspn(list, " =");
        if (list[length] == '=') {
            number = strtoull(list, NULL, 10);
            list += length + 1;
            length = strcspn(list, " ");
        }
        if (number == wanted)
            return (struct span){(const uint8_t *)list, length};
        list += length + (list[length] != 0);
    }
    return (struct span){0};
}

const struct argument_style *argument_style_of(const char *call, const char *argument)
{
    for (const struct argument_style *style = styles; style < styles + COUNT_OF(styles); style++) {
        if ((!style->calls || name_is_among(call, style->calls)) &&
            name_is_among(argument, style->arguments))
            return style;
    }
    return NULL;
}

bool argument_style_shows_zero(const struct argument_style *style)
{
    return style->kind == ARGUMENT_DESCRIPTOR || style->kind == ARGUMENT_DIRECTORY ||
           style->kind == ARGUMENT_OPEN_FLAGS || style->zero || name_in(style->values, 0).size;
}

/* A bar goes before all but the first part, which is at `start`. */
static void append_part(struct buffer *out, size_t start, const void *text, size_t length)
{
    if (out->size > start)
        buffer_u8(out, '|');
    buffer_append(out, text, length);
}

/* These return the bits that have no name. */

static uint64_t append_open_flags(const struct syscall_abi *abi, uint64_t value, struct buffer *out)
{
    const uint32_t access_mode = 3, temporary = 020000000;
    const struct {
        const char *name;
        uint32_t bits;
    } flags[] = {{"APPEND", 02000},
                 {"ASYNC", 020000},
                 {"CLOEXEC", 02000000},
                 {"CREAT", 0100},
                 {"DIRECT", abi->o_direct},
                 {"TMPFILE", temporary | abi->o_directory},
                 {"DIRECTORY", abi->o_directory},
                 {"EXCL", 0200},
                 {"LARGEFILE", abi->o_largefile},
                 {"NOFOLLOW", abi->o_nofollow},
                 {"NOATIME", 01000000},
                 {"NOCTTY", 0400},
                 {"NONBLOCK", 04000},
                 {"PATH", 010000000},
                 {"RDWR", 2},
                 {"SYNC", 04010000},
                 {"DSYNC", 010000},
                 {"TRUNC", 01000},
                 {"WRONLY", 1}};
    size_t start = out->size;
    if (!(value & access_mode))
        buffer_puts(out, "RDONLY");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if ((value & flags[i].bits) == flags[i].bits) {
            append_part(out, start, flags[i].name, strlen(flags[i].name));
            value &= ~(uint64_t)flags[i].bits;
        }
    }
    return value;
}

static uint64_t append_listed_names(const struct argument_style *style,
                                    const struct syscall_abi *abi, uint64_t value,
                                    struct buffer *out)
{
    size_t start = out->size;
    uint64_t mask = style->mask ? style->mask : UINT64_MAX;
    struct span name = name_in(style->values, value & mask);
    buffer_append(out, name.bytes, name.size);
    if (!value && style->zero)
        buffer_puts(out, style->zero);
    value &= name.size ? ~mask : UINT64_MAX;
    const char *own_bits = style->kind == ARGUMENT_PROTECTION  ? abi->protection_bits
                           : style->kind == ARGUMENT_MAP_FLAGS ? abi->map_bits
                                                               : NULL;
    for (uint64_t left = value; left; left &= left - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(left);
        name = name_in(own_bits, bit);
        name = name.size ? name : name_in(style->bits, bit);
        if (name.size) {
            append_part(out, start, name.bytes, name.size);
            value &= ~(UINT64_C(1) << bit);
        }
    }
    return value;
}

bool argument_style_append(const struct argument_style *style, const struct syscall_abi *abi,
                           uint64_t value, struct buffer *out)
{
    size_t start = out->size;
    bool is_flags = style->bits || style->kind == ARGUMENT_OPEN_FLAGS;
    /* An int's sign is no flag. */
    if ((is_flags || style->kind == ARGUMENT_HEX) && (int64_t)value == (int32_t)value)
        value = (uint32_t)value;
    if (style->kind == ARGUMENT_DIRECTORY && (int32_t)value == CURRENT_DIRECTORY) {
        buffer_puts(out, "CWD");
    } else if (style->kind == ARGUMENT_OCTAL) {
        buffer_printf(out, "%#" PRIo64, value);
    } else {
        uint64_t unnamed = !abi ? value
                           : style->kind == ARGUMENT_OPEN_FLAGS
                               ? append_open_flags(abi, value, out)
                               : append_listed_names(style, abi, value, out);
        if (unnamed && (is_flags || style->kind == ARGUMENT_HEX)) {
            append_part(out, start, "", 0);
            buffer_hex(out, unnamed);
        }
    }
    return out->size > start;
}

bool error_name_append(const struct syscall_abi *abi, uint64_t number, struct buffer *out)
{
    struct span name = name_in(abi || number <= LAST_COMMON_ERROR ? ERRORS : NULL, number);
    if (!name.size)
        return false;
    buffer_printf(out, "E%.*s", (int)name.size, name.bytes);
    if (number <= (HOST_HAS_USUAL_ERRORS ? LAST_USER_ERROR : LAST_COMMON_ERROR))
        buffer_printf(out, " (%s)", strerror((int)number));
    return true;
}

struct span syscall_name(const struct syscall_abi *abi, uint64_t number)
{
    struct span name = name_in(abi->calls, number);
    return name.size ? name : name_in(COMMON_CALLS, number);
}
