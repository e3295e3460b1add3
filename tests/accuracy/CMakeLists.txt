# arm64's decoder is checked on every host.
add_executable(against_objdump arm64/against_objdump.c arm64/assembly.c)
target_link_libraries(against_objdump PRIVATE memprof_core)
add_test(NAME accuracy_arm64_decoder
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/arm64/check_decoder $<TARGET_FILE:against_objdump>)
set_tests_properties(accuracy_arm64_decoder PROPERTIES SKIP_RETURN_CODE 77)

set(ORACLE oracle_${CMAKE_SYSTEM_PROCESSOR}.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    list(APPEND ORACLE arm64/assembly.c)
elseif(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_skipped_test(accuracy "needs hardware: x86-64 or arm64")
    return()
endif()

add_executable(single_step single_step.c ${ORACLE} score.c tracee.c)
target_link_libraries(single_step PRIVATE memprof_core)

add_executable(displaced displaced.c ${ORACLE} tracee.c)
target_link_libraries(displaced PRIVATE memprof_core)

add_executable(unwind_steps unwind_steps.c true_stack.c tracee.c)
target_link_libraries(unwind_steps PRIVATE memprof_core)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_executable(landing landing.c)
endif()

add_executable(blind_types blind_types.c)
target_link_libraries(blind_types PRIVATE memprof_core)

add_executable(scrubbed_names scrubbed_names.c)
target_link_libraries(scrubbed_names PRIVATE memprof_core)

# Single-stepping is slow, so sanitizers get only the code that asks more of the solver.
set(LEVELS -O2)
if(NOT MEMPROF_SANITIZE)
    list(APPEND LEVELS -O0)
endif()
foreach(level IN LISTS LEVELS)
    set(check ${CMAKE_CURRENT_SOURCE_DIR}/check $<TARGET_FILE:single_step>)
    add_test(NAME accuracy_gcc${level} COMMAND ${check} gcc g++ ${level})
    add_test(NAME accuracy_clang${level} COMMAND ${check} clang clang++ ${level})
    set_tests_properties(accuracy_gcc${level} accuracy_clang${level} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

if(NOT MEMPROF_SANITIZE)
    set_tests_properties(accuracy_gcc-O0 accuracy_clang-O0 PROPERTIES LABELS shipped)
endif()

# A sample of the loops, with margins for a busy machine. Bursts need a CPU to spare.
add_test(NAME accuracy_latency
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/latency_loops.py $<TARGET_FILE:memprof> --every 7
                 --kilobytes 16 32768 --seconds 0.5 --error 0.5 --near 0.7)
set_tests_properties(accuracy_latency PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON
                     LABELS "quiet;shipped")

# The generated programs link their own copy; this one is for the compilers' warnings and the linter.
add_library(generator_truth OBJECT generator/truth.c)

# Most of these seeds once found a fault. One wrong loop among them is about 1% of the cost.
set(SEEDS 86 92 120 134)
if(NOT MEMPROF_SANITIZE)
    list(APPEND SEEDS 7 21 82 168 182 221 299 1015 1146 1147 1284 2075)
endif()
add_test(NAME accuracy_names COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/true_names.py $<TARGET_FILE:memprof>
                                     ${SEEDS} --named 0.6 --wrong 0.005)
set_tests_properties(accuracy_names PROPERTIES SKIP_RETURN_CODE 77 LABELS shipped)
