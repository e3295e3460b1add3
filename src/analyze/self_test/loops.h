/* What the self-test and its workload, self-test/loops.c, agree on. */
#pragma once

#define LOOPS_PROGRAM "memprof-loops"
/* With this argument it only writes once to each of so many new pages. */
#define TOUCH_ARGUMENT "touch"
#define TOUCHED_PAGES 256
