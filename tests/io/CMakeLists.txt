add_test_program(kiln_io_tests npy_test.cpp print_test.cpp)
add_suites(kiln_io_tests npy print)
