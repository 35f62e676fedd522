add_test_program(kiln_io_tests npy_test.cpp print_test.cpp)
add_suites(kiln_io_tests npy print)

if(KILN_HAS_JSON)
    # Optimised, so that lines must be found in inlined code.
    add_test_program(kiln_watch_tests watch_test.cpp)
    target_compile_options(kiln_watch_tests PRIVATE -g1 -O1)
    add_device_test(watch any kiln_watch_tests)
    add_stand_in_test(stand_in.watch plain kiln_watch_tests)
else()
    add_skipped_test(watch "this needs nlohmann/json")
endif()
