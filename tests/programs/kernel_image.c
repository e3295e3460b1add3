/* Stands in for a vmlinux. EXTRA makes it another build, with longer code. */
struct counters {
    long ticks, switches;
} counters;
long neighbour[8];

__attribute__((section(".head.text"))) void startup(void)
{
}

void tick(void)
{
    counters.switches++;
#ifdef EXTRA
    neighbour[1] += neighbour[2];
#endif
}
