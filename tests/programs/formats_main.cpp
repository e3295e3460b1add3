/* With formats_ledger.cpp, faults on one member of a global and on another of a heap block. */
#include "formats_ledger.h"

extern "C" void *malloc(unsigned long size);

shop::ledger books;

int main(int argc, char **)
{
    books.post(argc);
    auto *entries = static_cast<shop::entry *>(malloc(sizeof books));
    shop::stamp(entries, shop::ledger::count);
    return 0;
}
