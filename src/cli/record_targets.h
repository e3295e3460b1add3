/* The options of `memprof record` that choose its targets: -p, -a and -C. */
#pragma once

#include <argp.h>

/** The `children` of the command's argp. Their input is a struct targets. */
extern const struct argp_child record_target_children[];
