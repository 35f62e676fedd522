# Scans, sorting, selection, indexing, random numbers and the user's own functions.

set(suites einsum filter index join loop numpy ordered random scan segment selection sort subscript user_function)
set(sources ${suites} kernels large)
list(TRANSFORM sources APPEND _test.cpp)
add_test_program(kiln_algorithm_tests ${sources})

foreach(suite IN LISTS suites)
    add_device_test(algorithm.${suite} any kiln_algorithm_tests -\# "[#${suite}_test]~[gpu]")
    # A kernel is slow to build for the stand-in, so the cases that only vary types or gather statistics stay out.
    add_stand_in_test(stand_in.algorithm.${suite} plain kiln_algorithm_tests -\# "[#${suite}_test]~[broad]")
    list(APPEND on_stand_in stand_in.algorithm.${suite})
endforeach()
add_tests_on_cards(algorithm plain kiln_algorithm_tests -\# "~[broad]~[#large_test]~[#kernels_test]")
add_stand_in_test(stand_in.algorithm.look_back plain kiln_algorithm_tests "[look_back]")
add_device_test(gpu.algorithm gpu kiln_algorithm_tests --needs-gpu "[gpu],[look_back]")
add_device_test(gpu.algorithm.large gpu kiln_algorithm_tests --needs-gpu -\# "[#large_test]")

if(TARGET stand_in_driver)
    add_device_test(algorithm.nvrtc host ${CMAKE_COMMAND} -E env KILN_STAND_IN_CACHE=$<TARGET_FILE_DIR:stand_in_driver>/kernel_cache_plain
                    $<TARGET_FILE:kiln_algorithm_tests> "[nvrtc]")
    set_tests_properties(${on_stand_in} PROPERTIES FIXTURES_SETUP algorithm_kernels
                         ENVIRONMENT_MODIFICATION STAND_IN_OVERLAPS_BLOCKS=set:1)
    add_nvrtc_12_test(nvrtc_12.algorithm ${CMAKE_COMMAND} -E env KILN_STAND_IN_CACHE=$<TARGET_FILE_DIR:stand_in_driver>/kernel_cache_plain
                      $<TARGET_FILE:kiln_algorithm_tests> "[nvrtc]")
    set_tests_properties(algorithm.nvrtc nvrtc_12.algorithm PROPERTIES FIXTURES_REQUIRED algorithm_kernels)
else()
    add_skipped_test(algorithm.nvrtc "this compiles what the stand-in driver ran")
endif()
