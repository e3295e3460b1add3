#include "recover/thread_local.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_PROBES 4
/* glibc's and musl's thread descriptors are smaller than this. */
#define DESCRIPTOR_BYTES 2048
#define DESCRIPTOR_ALIGNMENT 64

bool slice_may_be_thread_local(const struct slice *slice)
{
    for (unsigned i = 0; i <= slice->address_node; i++) {
        const struct node *node = &slice->nodes.items[i];
        if (node->kind == VALUE_THREAD_POINTER ||
            (node->kind == VALUE_CALL && slice->nodes.items[node->a].kind == VALUE_IN_IMAGE))
            return true;
    }
    return false;
}

/* The start of the thread-local that an addend stands for: a distance loaded from the global offset
 * table or returned by a TLS descriptor, or the result of __tls_get_addr. NULL if it is none. */
static const struct image *tls_owner_of(const struct addends *addends, const struct node *node,
                                        const struct image *code, const struct address_space *space,
                                        uint64_t *offset)
{
    if (node->kind != VALUE_LOAD && node->kind != VALUE_CALL)
        return NULL;
    const struct node *slot = &addends->slice->nodes.items[node->a];
    if (slot->kind != VALUE_IN_IMAGE)
        return NULL;
    const struct relocations *relocations = binary_relocations(code->binary);
    const struct relocation *relocation = relocations_at(relocations, (uint64_t)slot->constant);
    enum relocation_kind kind = relocation ? relocation->kind : RELOCATION_OTHER;
    bool is_called = kind == RELOCATION_TLS_MODULE || kind == RELOCATION_TLS_DESCRIPTOR;
    if (node->kind == VALUE_CALL ? !is_called : kind != RELOCATION_TLS_STATIC)
        return NULL;
    *offset = 0;
    const struct image *owner =
        relocation->symbol ? address_space_definer(space, relocation->symbol, offset) : code;
    *offset += relocation->addend;
    if (kind == RELOCATION_TLS_MODULE && !relocation->symbol) {
        struct cursor second_word =
            cursor_over(binary_bytes_at(code->binary, relocation->address + 8), false);
        *offset = cursor_u64(&second_word);
    }
    return owner;
}

static void remember_block(struct thread *thread, const struct image *owner, uint64_t address)
{
    struct tls_block learned = {owner->binary, owner->bias, address};
    VEC_FOR(block, &thread->tls_blocks) {
        if (block->binary == owner->binary) {
            *block = learned;
            return;
        }
    }
    vec_push(&thread->tls_blocks, learned);
}

/* Turns an offset from the thread pointer into one in the program's own block, if it is in that. */
static const struct image *program_block(const struct address_space *space, uint64_t *offset)
{
    const struct image *program = address_space_main_image(space);
    if (!program || *offset - (uint64_t)program->binary->tls_offset >= program->binary->tls_size)
        return NULL;
    *offset -= (uint64_t)program->binary->tls_offset;
    return program;
}

void thread_local_from_addends(const struct addends *addends, const struct image *code,
                               struct thread *thread, struct access *access)
{
    const struct address_space *space = &thread->process->space;
    const struct image *owner = NULL;
    bool has_pointer = false, is_exact = true;
    uint64_t offset = 0, constant = 0;
    for (const struct addend *addend = addends->items; addend < addends->items + addends->count;
         addend++) {
        const struct node *node = &addends->slice->nodes.items[addend->node];
        bool is_known = solution_has(addends->solution, addend->node);
        uint64_t value = addends->solution->values[addend->node] * (uint64_t)addend->factor;
        const struct image *defining = tls_owner_of(addends, node, code, space, &value);
        if (node->kind == VALUE_THREAD_POINTER && addend->factor == 1) {
            has_pointer = true;
            thread->thread_pointer = is_known ? value : thread->thread_pointer;
        } else if (defining || is_known) {
            owner = defining ? defining : owner;
            offset += value;
            constant += defining || node->kind == VALUE_CONSTANT ? value : 0;
        } else {
            is_exact = false;
        }
    }
    if (!owner && !has_pointer)
        return;
    offset = is_exact ? offset : constant;
    owner = owner ? owner : program_block(space, &offset);
    access->is_tls = true;
    access->has_base_only = false;
    access->tls = (struct tls_place){owner ? owner->start : 0, offset, is_exact};
    if (owner && is_exact && access->method != ADDRESS_UNKNOWN)
        remember_block(thread, owner, access->address - offset);
}

void thread_local_from_address(const struct thread *thread, struct access *access)
{
    const struct address_space *space = &thread->process->space;
    uint64_t offset = access->address - thread->thread_pointer;
    const struct image *owner = thread->thread_pointer ? program_block(space, &offset) : NULL;
    VEC_FOR(block, &thread->tls_blocks) {
        if (owner || access->address - block->address >= block->binary->tls_size)
            continue;
        owner = address_space_image(space, block->bias + block->binary->extent.start);
        owner = owner && owner->binary == block->binary ? owner : NULL;
        offset = access->address - block->address;
    }
    if (owner) {
        access->is_tls = true;
        access->tls = (struct tls_place){owner->start, offset, true};
    }
}

/* glibc publishes it for debuggers. 0 with any other library. */
static uint64_t descriptor_size(const struct address_space *space)
{
    VEC_FOR(image, &space->images) {
        uint64_t address = 0;
        if (strcmp(image->binary->name, "libc.so.6") != 0 ||
            !binary_exported_value(image->binary, "_thread_db_sizeof_pthread", &address))
            continue;
        struct cursor size = cursor_over(binary_bytes_at(image->binary, address), false);
        return cursor_u32(&size);
    }
    return 0;
}

/* The C library registers a list head that lies in the thread's descriptor. That starts at the
 * thread pointer in TLS variant II, and ends there in variant I. */
static void ask_running_thread(const struct arch *arch, struct thread *thread)
{
    const struct address_space *space = &thread->process->space;
    char *head = NULL;
    size_t head_size = 0;
    if (syscall(SYS_get_robust_list, thread->tid, &head, &head_size) != 0 || !head)
        return;
    uint8_t bytes[DESCRIPTOR_BYTES];
    struct iovec local = {bytes, sizeof bytes}, remote = {head - sizeof bytes, sizeof bytes};
    if (process_vm_readv((pid_t)thread->tid, &local, 1, &remote, 1, 0) != sizeof bytes)
        return;
    uint64_t size = arch->tls_variant == TLS_VARIANT_I ? descriptor_size(space) : 0;
    for (size_t at = 0; at < sizeof bytes && (size || arch->tls_variant == TLS_VARIANT_II);
         at += WORD_BYTES) {
        uint64_t address = (uintptr_t)remote.iov_base + at;
        /* After an exec whose record is still to come, this would be another program's. */
        if (arch->is_thread_descriptor((struct span){bytes + at, sizeof bytes - at}, address) &&
            address_space_region(space, address))
            thread->thread_pointer = address + size;
    }
}

/* In TLS variant II, glibc puts the descriptor at the top of the thread's stack. The thread's first
 * frame points to it, which tells such a stack from a coroutine's. */
static void find_above_stack(struct thread *thread, struct stack_dump dump)
{
    const struct address_space *space = &thread->process->space;
    const struct thread_stack *stack = address_space_stack(space, dump.start);
    /* Only a stack whose mapping was seen has a known top. */
    uint64_t size = stack && stack->creator && dump.bytes.size ? descriptor_size(space) : 0;
    if (!size)
        return;
    uint64_t descriptor = (stack->end - size) & ~(uint64_t)(DESCRIPTOR_ALIGNMENT - 1);
    if (memmem(dump.bytes.bytes, dump.bytes.size, &descriptor, sizeof descriptor))
        thread->thread_pointer = descriptor;
}

/* In variant I, thread-locals of any size come after it. It follows the thread's first frame. */
static void find_in_dump(const struct arch *arch, struct thread *thread, struct stack_dump dump)
{
    const struct address_space *space = &thread->process->space;
    const struct thread_stack *stack = address_space_stack(space, dump.start);
    uint64_t size = stack && dump.bytes.size ? descriptor_size(space) : 0;
    for (uint64_t at = 0; size && at < MIN(dump.bytes.size, stack->end - dump.start);
         at += WORD_BYTES) {
        struct span memory = {dump.bytes.bytes + at, dump.bytes.size - at};
        if (arch->is_thread_descriptor(memory, dump.start + at)) {
            thread->thread_pointer = dump.start + at + size;
            return;
        }
    }
}

void thread_local_probe(struct thread *thread, const struct sample *sample, bool is_live)
{
    if (thread->thread_pointer || thread->thread_pointer_probes == MAX_PROBES)
        return;
    thread->thread_pointer_probes++;
    const struct arch *arch = address_space_arch(&thread->process->space);
    if (arch && is_live)
        ask_running_thread(arch, thread);
    if (!arch || thread->thread_pointer)
        return;
    if (arch->tls_variant == TLS_VARIANT_II)
        find_above_stack(thread, stack_dump_of(arch, sample));
    else
        find_in_dump(arch, thread, stack_dump_of(arch, sample));
}
