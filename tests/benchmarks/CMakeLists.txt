if(TARGET kiln_benchmark)
    add_device_test(benchmark.results any kiln_benchmark --quick)
    add_device_test(benchmark.group_results any kiln_benchmark --quick spellings reuse filters einsum)
endif()
