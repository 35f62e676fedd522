if(TARGET kiln_benchmark)
    add_device_test(benchmark.results any kiln_benchmark --quick)
endif()
