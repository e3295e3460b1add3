/* Prints its arguments and LD_PRELOAD, with nothing that any C library lacks. It has no headers, so
 * that it builds for 32 bits too. */
int printf(const char *format, ...);
char *getenv(const char *name);

int main(int argc, char **argv)
{
    const char *preload = getenv("LD_PRELOAD");
    printf("%d %s %s\n", argc, argv[argc - 1], preload ? preload : "-");
    return 0;
}

#ifdef __i386__
/* NOLINTBEGIN: it stands in for the start files, which only a development package has. */
void exit(int status);

void _start(void)
{
    int *frame = __builtin_frame_address(0);
    exit(main(frame[1], (char **)(frame + 2)));
}
/* NOLINTEND */
#endif
