/* The calls that a compiler described. */
#include "scopes.h"

struct calls {
    VEC(struct dwarfvars_call) all;
    struct map by_return_pc;
};

static uint64_t address_of(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Addr address = 0;
    return dwarf_formaddr(dwarf_attr(die, attribute, &found), &address) == 0 ? address : 0;
}

static uint64_t return_pc_of(Dwarf_Die *site)
{
    if (dwarf_hasattr(site, DW_AT_call_return_pc))
        return address_of(site, DW_AT_call_return_pc);
    if (dwarf_hasattr(site, DW_AT_call_pc))
        return address_of(site, DW_AT_call_pc) + 1;
    return address_of(site, DW_AT_low_pc);
}

static const struct dwarfvars_function *callee_of(struct dwarfvars *vars, struct body *body,
                                                  Dwarf_Die *site)
{
    Dwarf_Die callee;
    if ((!dv_follow(vars, site, DW_AT_call_origin, &callee) &&
         !dv_follow(vars, site, DW_AT_abstract_origin, &callee)) ||
        dwarf_tag(&callee) != DW_TAG_subprogram)
        return NULL;
    const struct dwarfvars_function *function = dv_function(vars, &callee, NULL);
    Dwarf_Die *instance = function->entry ? NULL : dv_sole_instance(vars, body->unit, &callee);
    return instance ? dv_function(vars, instance, NULL) : function;
}

static const struct calls *calls_at(struct dwarfvars *vars, uint64_t pc)
{
    static const struct calls none;
    struct scope *scope = dv_spot(vars, pc)->scope;
    if (!scope)
        return &none;
    struct body *body = scope->body;
    if (body->calls)
        return body->calls;
    struct calls *calls = body->calls = NEW(&vars->arena, struct calls);
    VEC_FOR(site, &body->call_sites) {
        struct dwarfvars_call call = {
            .return_pc = return_pc_of(site),
            .is_tail_call =
                dv_flag(site, DW_AT_call_tail_call) || dv_flag(site, DW_AT_GNU_tail_call),
            .callee = callee_of(vars, body, site),
        };
        if (!is_discarded(call.return_pc))
            PUSH(&vars->arena, &calls->all, call);
    }
    VEC_FOR(call, &calls->all)
        dv_map_put(&vars->arena, &calls->by_return_pc, call->return_pc, call);
    return calls;
}

const struct dwarfvars_call *dwarfvars_call_returning_to(struct dwarfvars *vars, uint64_t return_pc)
{
    return dv_map_get(&calls_at(vars, return_pc - 1)->by_return_pc, return_pc);
}

const struct dwarfvars_call *dwarfvars_call_in(struct dwarfvars *vars, uint64_t pc, size_t index)
{
    const struct calls *calls = calls_at(vars, pc);
    return ITEM_AT(&calls->all, index);
}
