# Every operation and reduction at every type. The files are split by tag, so that their parts run side by side.

add_test_program(kiln_ops_tests elementwise_cases.cpp reduction_cases.cpp numpy_elementwise_test.cpp
                 numpy_reduction_test.cpp long_run_test.cpp nvrtc_test.cpp pow_test.cpp)
add_suites(kiln_ops_tests long_run)
add_stand_in_test(stand_in.saturating plain kiln_ops_tests "[saturating]")
add_suites(kiln_ops_tests STAND_IN pow)
foreach(part unsigned signed floating complex)
    add_device_test(numpy_elementwise.${part} any kiln_ops_tests -\# "[#numpy_elementwise_test][${part}]")
endforeach()
foreach(part whole middle outer)
    add_device_test(numpy_reduction.${part} any kiln_ops_tests -\# "[#numpy_reduction_test][${part}]")
endforeach()
foreach(part functions reductions)
    add_device_test(nvrtc.${part} host kiln_ops_tests -\# "[#nvrtc_test][${part}]")
endforeach()
