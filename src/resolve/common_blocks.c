#include "resolve/common_blocks.h"

#include "base/arena.h"
#include "base/table.h"
#include "base/text.h"

#include <inttypes.h>

#define BLANK_COMMON "__BLNK__"

/** The distinct members of a block that one procedure declares, or with no procedure, that any
 *  does. */
struct view {
    struct view_key {
        const struct symbol *block;
        const struct dwarfvars_function *procedure;
    } key;
    VEC(struct common_member *) members;
};

struct known_member {
    const char *key; /* its distinct name */
    struct common_member *member;
};

struct common_blocks {
    struct names *names;
    struct table views, members;
    struct arena arena;
};

struct common_blocks *common_blocks_new(struct names *names)
{
    struct common_blocks *blocks = NEW(struct common_blocks);
    *blocks = (struct common_blocks){names, TABLE_OF(struct view),
                                     .members = TABLE_OF(struct known_member)};
    return blocks;
}

void common_blocks_free(struct common_blocks *blocks)
{
    if (!blocks)
        return;
    TABLE_FOR(struct view, view, &blocks->views)
        vec_clear(&view->members);
    table_clear(&blocks->views);
    table_clear(&blocks->members);
    arena_clear(&blocks->arena);
    free(blocks);
}

bool common_block_is(struct common_blocks *blocks, struct binary *owner, struct symbol *symbol)
{
    const char *raw = symbol->raw_name;
    struct dwarfvars *vars = text_ends_with(raw, "_") ? binary_variables(owner) : NULL;
    if (!vars || !dwarfvars_common_named(vars, raw, 0))
        return false;
    int length = strcmp(raw, BLANK_COMMON) == 0 ? 0 : (int)strlen(raw) - 1;
    if (!symbol->name || *symbol->name != '/')
        symbol->name = names_format(blocks->names, "/%.*s/", length, raw);
    return true;
}

/* Goes by the source, since each inlined call is a function of its own. */
static bool is_declared_by(const struct dwarfvars_variable *variable,
                           const struct dwarfvars_function *procedure)
{
    const struct dwarfvars_function *own = variable->function;
    return own && own->name == procedure->name && own->file == procedure->file &&
           own->line == procedure->line;
}

/* Declarations that agree on a member give the same one. */
static struct common_member *member_of(struct common_blocks *blocks, struct binary *owner,
                                       const struct symbol *block, struct declaration declaration,
                                       uint64_t offset)
{
    const struct dwarfvars_variable *variable = declaration.variable;
    const char *name = names_intern(blocks->names, variable->name);
    OWNED_MEMORY char *identity = string_format("%s:%s+%" PRIu64 " %s", owner->name,
                                                block->raw_name, offset, variable->type->name);
    const char *distinct_name = names_distinct(blocks->names, name, identity);
    struct known_member *known = table_insert(&blocks->members, &distinct_name, NULL);
    if (!known->member || known->member->declaration.vars != declaration.vars) {
        known->member = ARENA_NEW(&blocks->arena, struct common_member);
        *known->member = (struct common_member){{block->start + offset, variable->type->size,
                                                 block->raw_name, block->binding, .is_data = true,
                                                 .name = name, .distinct_name = distinct_name},
                                                declaration};
    }
    return known->member;
}

static bool has_member(const struct view *view, const struct common_member *member)
{
    VEC_FOR(known, &view->members) {
        if (*known == member)
            return true;
    }
    return false;
}

static uint64_t aligned(uint64_t offset, uint64_t alignment)
{
    return offset + (alignment - offset % alignment) % alignment;
}

/* Members with no location follow each other, each at its own alignment. That holds if they fill
 * the block: an EQUIVALENCE or -fno-align-commons would make them too long. */
static bool find_offsets(struct dwarfvars *vars, const struct dwarfvars_common *common,
                         const struct symbol *block, uint64_t *offsets)
{
    uint64_t end = 0, widest = 1;
    bool are_stated = true;
    for (size_t i = 0; i < common->count; i++) {
        const struct dwarfvars_type *type = common->members[i]->type;
        const struct dwarfvars_piece *piece = dwarfvars_piece_of(vars, common->members[i], 0);
        uint64_t alignment = dwarfvars_type_alignment(vars, type);
        offsets[i] = piece ? (uint64_t)piece->displacement - block->start : aligned(end, alignment);
        if (offsets[i] >= block->size)
            return false;
        are_stated &= piece != NULL;
        end = offsets[i] + type->size;
        widest = MAX(widest, alignment);
    }
    return are_stated || end == block->size || aligned(end, widest) == block->size;
}

static void add_members(struct common_blocks *blocks, struct binary *owner,
                        const struct dwarfvars_common *common, struct view *view)
{
    struct dwarfvars *vars = binary_variables(owner);
    OWNED_MEMORY uint64_t *offsets = allocate(common->count, sizeof *offsets);
    if (!find_offsets(vars, common, view->key.block, offsets))
        return;
    for (size_t i = 0; i < common->count; i++) {
        struct common_member *member =
            member_of(blocks, owner, view->key.block,
                      (struct declaration){vars, common->members[i]}, offsets[i]);
        if (!has_member(view, member))
            vec_push(&view->members, member);
    }
}

/* Valid until the next call. */
static const struct view *view_of(struct common_blocks *blocks, struct binary *owner,
                                  struct view_key key)
{
    bool is_new = false;
    struct view *view = table_insert(&blocks->views, &key, &is_new);
    const struct dwarfvars_common *common = NULL;
    for (size_t i = 0; is_new && (common = dwarfvars_common_named(binary_variables(owner),
                                                                  key.block->raw_name, i));
         i++) {
        if (!key.procedure || is_declared_by(common->members[0], key.procedure))
            add_members(blocks, owner, common, view);
    }
    return view;
}

struct common_member *common_member_at(struct common_blocks *blocks, struct binary *owner,
                                       const struct symbol *block, uint64_t address, uint64_t pc)
{
    struct view_key key = {block, pc ? binary_source_function(owner, pc) : NULL};
    const struct view *view = view_of(blocks, owner, key);
    while (!view->members.count && key.procedure) {
        key.procedure = key.procedure->caller;
        view = view_of(blocks, owner, key);
    }
    struct common_member *found = NULL;
    VEC_FOR(member, &view->members) {
        if (address - (*member)->symbol.start >= (*member)->symbol.size)
            continue;
        if (found)
            return NULL;
        found = *member;
    }
    return found;
}
