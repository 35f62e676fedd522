add_test_program(kiln_jit_tests compiler_test.cpp disk_cache_test.cpp kernels_test.cpp)
target_compile_definitions(kiln_jit_tests PRIVATE
                           "KILN_STORED_MODULE=\"${PROJECT_SOURCE_DIR}/tests/released/0.1/stored/format_1.kiln-module\"")
add_suites(kiln_jit_tests disk_cache)
add_device_test(nvrtc.compiler host kiln_jit_tests -\# "[#compiler_test]")
add_nvrtc_12_test(nvrtc_12.compiler kiln_jit_tests -\# "[#compiler_test]")
add_device_test(own_code.nvrtc host kiln_jit_tests "[nvrtc]")
add_stand_in_test(stand_in.own_code.kernels preload_asan kiln_jit_tests "[gpu]")
add_device_test(gpu.own_code.kernels gpu kiln_jit_tests --needs-gpu "[gpu]")

add_scenario_program(kiln_jit_scenarios jit_test.cpp)
add_stand_in_test(stand_in.jit plain kiln_jit_scenarios cache search)
add_device_test(gpu.cache gpu kiln_jit_scenarios --needs-gpu cache)
