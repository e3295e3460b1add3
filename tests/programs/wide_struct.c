/* An array of a struct that spans four cache lines. */
struct ledger {
    long entries[24];
    long total;
};

struct ledger ledgers[4];

int main(int argc, char **argv)
{
    (void)argv;
    return (int)ledgers[argc % 4].total;
}
