add_test_program(kiln_exec_tests contraction_test.cpp growth_test.cpp nvrtc_test.cpp schedule_test.cpp stencil_test.cpp)
add_suites(kiln_exec_tests STAND_IN contraction schedule stencil)
add_device_test(growth host kiln_exec_tests -\# "[#growth_test]")
add_device_test(nvrtc.schedules host kiln_exec_tests -\# "[#nvrtc_test]")
add_nvrtc_12_test(nvrtc_12 kiln_exec_tests -\# "[#nvrtc_test]")
add_tests_on_cards(schedule preload_asan kiln_exec_tests -\# "[#schedule_test]")

add_test_program(kiln_batch_tests batch_test.cpp batch_property_test.cpp)
add_suites(kiln_batch_tests STAND_IN batch batch_property)
