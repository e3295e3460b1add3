# add_skipped_test is defined in dwarfvars/tests, which must also build alone.

# Each file of system tests is one test to ctest, so that they share the cores. The system's own
# Python comes first: it is the one that has the packaged pytest.
find_program(MEMPROF_PYTHON python3 HINTS /usr/bin)
execute_process(COMMAND ${MEMPROF_PYTHON} -c "import pytest" RESULT_VARIABLE LACKS_PYTEST ERROR_QUIET)
set(PYTEST ${MEMPROF_PYTHON} -B -m pytest -q)
if(MEMPROF_SANITIZE)
    list(APPEND PYTEST -m "not unsanitized")
endif()
file(GLOB SYSTEM_TESTS CONFIGURE_DEPENDS system/test_*.py)
foreach(source IN LISTS SYSTEM_TESTS)
    get_filename_component(name ${source} NAME_WE)
    if(LACKS_PYTEST)
        add_skipped_test(system/${name} "pytest is not installed")
    else()
        add_test(NAME system/${name} COMMAND ${PYTEST} ${source})
    endif()
    set_tests_properties(system/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
        ENVIRONMENT "MEMPROF_BUILD=${PROJECT_BINARY_DIR};PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
    file(STRINGS ${source} is_unsanitized REGEX "mark.unsanitized")
    if(is_unsanitized)
        set_property(TEST system/${name} APPEND PROPERTY LABELS shipped)
    endif()
endforeach()
# The label `shipped` is for what a build with sanitizers cannot show. That includes the shim, which
# each compiler builds in its own way.
set_property(TEST system/test_harm system/test_heap_shim APPEND PROPERTY LABELS shipped)
# Threads contend only while both have a CPU, and bursts need one to spare.
set(QUIET_TESTS system/test_sharing system/test_bursts system/test_advice system/test_guide
                system/test_levels)
set_property(TEST ${QUIET_TESTS} PROPERTY RUN_SERIAL ON)
set_property(TEST ${QUIET_TESTS} APPEND PROPERTY LABELS quiet)

add_subdirectory(accuracy)

if(MEMPROF_FUZZ)
    add_subdirectory(fuzz)
else()
    # Never built: this gives clang-tidy their compile commands.
    file(GLOB FUZZ_TARGETS CONFIGURE_DEPENDS fuzz/fuzz_*.c)
    add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${FUZZ_TARGETS})
    target_link_libraries(fuzz_sources PRIVATE memprof_core)
endif()

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
    add_skipped_test(unit_tests "cmocka is not installed")
    return()
endif()

file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS UNIT_TESTS)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE memprof_core PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
