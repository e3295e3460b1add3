# A workload, so it is never sanitized. Its names are part of the test, so it is installed as a plain
# file, which no packager strips. memprof looks for it where it looks for the shim.
add_executable(memprof-loops loops.c)
target_include_directories(memprof-loops PRIVATE ../src)
target_compile_definitions(memprof-loops PRIVATE _GNU_SOURCE)
target_compile_options(memprof-loops PRIVATE -O2 -g2 -fno-sanitize=all -pthread)
target_link_options(memprof-loops PRIVATE -fno-sanitize=all -pthread)
set_target_properties(memprof-loops PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(PROGRAMS $<TARGET_FILE:memprof-loops> DESTINATION lib/memprof)
