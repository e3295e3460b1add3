/* Makes .debug_str large enough for the store to keep it expanded. */
__asm__(".pushsection .debug_str, \"MS\", %progbits, 1\n"
        ".fill 1200000, 1, 0x78\n"
        ".byte 0\n"
        ".popsection");

struct original {
    long first, second;
};

_Alignas(4096) volatile struct original cells[4096];

int main(void)
{
    for (int i = 0; i < 4096; i += 256)
        cells[i].second = 1;
    return 0;
}
