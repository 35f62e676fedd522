add_test_program(kiln_array_tests array_test.cpp foreign_test.cpp large_test.cpp overload_test.cpp
                 reduction_test.cpp view_test.cpp)
add_suites(kiln_array_tests STAND_IN array reduction view)
add_suites(kiln_array_tests overload)
add_device_test(own_code.foreign any kiln_array_tests -\# "[#foreign_test]")
add_stand_in_test(stand_in.own_code.foreign preload_asan kiln_array_tests -\# "[#foreign_test]")
add_device_test(gpu.large gpu kiln_array_tests --needs-gpu -\# "[#large_test]")

add_subdirectory(compile_errors)
