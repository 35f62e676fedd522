# How an area adds its programs and tests. `area` is the name of the folder under tests/ that is being read.

# A sanitizer counts only if its programs run: some sandboxes and kernels refuse them.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    include(CheckCXXSourceRuns)
    set(CMAKE_REQUIRED_FLAGS -fsanitize=address)
    check_cxx_source_runs("int main() {}" KILN_HAS_ASAN)
    set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
    check_cxx_source_runs("int main() {}" KILN_HAS_TSAN)
    unset(CMAKE_REQUIRED_FLAGS)
endif()

set(KILN_NVRTC_12 "$ENV{KILN_NVRTC_12}" CACHE FILEPATH "A libnvrtc.so.12 to test, beside the NVRTC that kiln finds")
set(run_ranks ${CMAKE_CURRENT_LIST_DIR}/support/run_ranks)

# add_test_program(NAME SOURCE...) builds Catch2 tests. `-# [#name_test]` runs those of one file.
function(add_test_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE test_main)
endfunction()

# add_scenario_program(NAME SOURCE...) builds tests that each need a process of their own.
function(add_scenario_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE scenario_runner kiln::compiled)
endfunction()

# Makes GOAL build the targets that a command names.
function(add_needs_of_command goal)
    foreach(word IN LISTS ARGN)
        string(REGEX REPLACE ".*[$]<TARGET_FILE(_DIR)?:([^>]+)>.*" "\\2" name "${word}")
        if(TARGET "${name}")
            add_dependencies(${goal} ${name})
        endif()
    endforeach()
endfunction()

function(add_area_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    add_needs_of_command(area_${area} ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77
                         FAIL_REGULAR_EXPRESSION "No tests ran|No test cases matched")
endfunction()

function(add_skipped_test name reason)
    add_area_test(${name} sh -c [[echo "skipped: $0" && exit 77]] "${reason}")
endfunction()

# add_device_test(NAME DEVICE COMMAND...). The device is host, gpu (skipped without one) or any.
function(add_device_test name device)
    add_area_test(${name} ${ARGN})
    set(environment KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/kernel_cache)
    if(device STREQUAL host)
        # Counting GPUs starts the driver, which needs addresses that AddressSanitizer otherwise keeps for itself.
        list(APPEND environment KILN_DEVICE=host ASAN_OPTIONS=protect_shadow_gap=0)
    else()
        set_tests_properties(${name} PROPERTIES LABELS on_gpu)
        add_needs_of_command(area_${area}_on_gpu ${ARGN})
    endif()
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

# add_stand_in_test(NAME FLAVOUR COMMAND...). The flavour is plain, asan (for a program built with it) or
# preload_asan (for one that was not). With either of the last two, kernels are compiled with AddressSanitizer.
function(add_stand_in_test name flavour)
    if(NOT TARGET stand_in_driver)
        add_skipped_test(${name} "the stand-in driver needs g++ 12 or newer on x86-64")
        return()
    endif()
    set(folder $<TARGET_FILE_DIR:stand_in_driver>)
    set(environment KILN_DEVICE=cuda LD_LIBRARY_PATH=${folder} KILN_NVRTC=$<TARGET_FILE:stand_in_nvrtc>
        STAND_IN_KEPT_LIBRARIES=${folder}/kept_libraries)
    if(flavour STREQUAL preload_asan AND KILN_HAS_ASAN)
        execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE runtime
                        OUTPUT_STRIP_TRAILING_WHITESPACE)
        list(APPEND environment LD_PRELOAD=${runtime})
        set(flavour asan)
    endif()
    add_area_test(${name} ${ARGN})
    add_dependencies(area_${area} stand_ins)
    set_tests_properties(${name} PROPERTIES TIMEOUT 900
                         ENVIRONMENT "${environment};KILN_CACHE_DIR=${folder}/kernel_cache_${flavour}")
endfunction()

# add_suites(PROGRAM [STAND_IN] NAME...) runs each NAME_test.cpp on any device, and if asked on the stand-in too.
function(add_suites program)
    cmake_parse_arguments(given STAND_IN "" "" ${ARGN})
    foreach(suite IN LISTS given_UNPARSED_ARGUMENTS)
        add_device_test(${suite} any ${program} -\# "[#${suite}_test]")
        if(given_STAND_IN)
            add_stand_in_test(stand_in.${suite} preload_asan ${program} -\# "[#${suite}_test]")
        endif()
    endforeach()
endfunction()

function(add_nvrtc_12_test name)
    if(KILN_NVRTC_12)
        add_area_test(${name} ${ARGN})
        set_tests_properties(${name} PROPERTIES ENVIRONMENT "KILN_DEVICE=host;KILN_NVRTC=${KILN_NVRTC_12}")
    else()
        add_skipped_test(${name} "set KILN_NVRTC_12 to the path of a libnvrtc.so.12")
    endif()
endfunction()

# add_tests_on_cards(NAME FLAVOUR COMMAND...) repeats a test of the stand-in as each other card.
function(add_tests_on_cards name flavour)
    foreach(card t4 a100 rtx4090 rtx5090 mig orin)
        add_stand_in_test(as_${card}.${name} ${flavour} ${ARGN})
        set_property(TEST as_${card}.${name} APPEND PROPERTY ENVIRONMENT STAND_IN_CARD=${card})
    endforeach()
endfunction()
