/* What two units share, so that dwz and type units have something to move. */
#pragma once

namespace shop
{

struct entry {
    long day, amount;
};

struct ledger {
    static const long count = 1 << 14;
    entry entries[count];

    void post(long amount);
};

void stamp(entry *entries, long count);

} // namespace shop
