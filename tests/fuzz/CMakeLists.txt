# Each fuzz_NAME.c is a libFuzzer target. scripts/fuzz builds and runs them.
if(NOT CMAKE_C_COMPILER_ID STREQUAL Clang OR NOT MEMPROF_SANITIZE)
    message(FATAL_ERROR "MEMPROF_FUZZ needs clang and -DMEMPROF_SANITIZE=address,undefined")
endif()
target_compile_options(memprof_core PRIVATE -fsanitize=fuzzer-no-link)

add_custom_target(fuzzers)
add_dependencies(fuzzers dwarfvars_fuzz_expression)
set_target_properties(dwarfvars_fuzz_expression PROPERTIES OUTPUT_NAME fuzz_expression
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB FUZZ_TARGETS CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS FUZZ_TARGETS)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_compile_options(${name} PRIVATE -fsanitize=fuzzer)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${name} PRIVATE memprof_core)
    add_dependencies(fuzzers ${name})
endforeach()
target_sources(fuzz_eh_frame PRIVATE ${PROJECT_SOURCE_DIR}/src/preload/eh_frame.c)
