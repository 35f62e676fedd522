if(NOT KILN_BUILD_EXAMPLES)
    return()
endif()

include(example_tests.cmake)
add_example_tests("")

add_device_test(gpu.second_run_compiles_nothing gpu ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:kmeans>
                -DDATA=${PROJECT_SOURCE_DIR}/examples/data/digits.npy -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/second_run
                -P ${CMAKE_CURRENT_SOURCE_DIR}/second_run.cmake)
set_tests_properties(gpu.second_run_compiles_nothing PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: the host device")
