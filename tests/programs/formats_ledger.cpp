#include "formats_ledger.h"

namespace shop
{

static const long per_page = 4096 / sizeof(entry);

void ledger::post(long amount)
{
    for (long i = 0; i < count; i += per_page)
        entries[i].amount = amount;
}

void stamp(entry *entries, long count)
{
    for (long i = 0; i < count; i += per_page)
        entries[i].day = i;
}

} // namespace shop
