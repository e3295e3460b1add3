/* The symbols that gfortran and flang make for what a module or a procedure contains. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/** Both point into the symbol. */
struct fortran_name {
    const char *module; /* NULL if it is in none */
    size_t module_length;
    const char *name; /* to the symbol's end, with any suffix of a clone */
};

/** False if the symbol is of another form, as those of external procedures are. */
bool fortran_name_parse(const char *symbol, struct fortran_name *parsed);
