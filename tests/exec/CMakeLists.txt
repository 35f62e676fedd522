add_test_program(kiln_exec_tests nvrtc_test.cpp schedule_test.cpp)
add_suites(kiln_exec_tests STAND_IN schedule)
add_device_test(nvrtc.schedules host kiln_exec_tests -\# "[#nvrtc_test]")
add_nvrtc_12_test(nvrtc_12 kiln_exec_tests -\# "[#nvrtc_test]")
