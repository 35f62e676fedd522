add_test_program(kiln_core_tests half_test.cpp)
add_suites(kiln_core_tests STAND_IN half)
