if(NOT KILN_BUILD_EXAMPLES)
    return()
endif()

include(example_tests.cmake)
add_example_tests("")

# NumPy wrote the file: benchmarks/lattice_boltzmann.py save 48 60 densities.npy
set(flow lattice_boltzmann flow.ppm 48 60 ${CMAKE_CURRENT_SOURCE_DIR}/densities.npy)
add_device_test(example.lattice_boltzmann any ${flow})
add_stand_in_test(stand_in.example.lattice_boltzmann plain ${flow})

add_device_test(example.mandelbrot any mandelbrot mandelbrot.ppm 400)
set_tests_properties(example.mandelbrot PROPERTIES PASS_REGULAR_EXPRESSION "area of 1\\.5[01].*wrote mandelbrot")

add_device_test(gpu.second_run_compiles_nothing gpu ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:kmeans>
                -DDATA=${PROJECT_SOURCE_DIR}/examples/data/digits.npy -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/second_run
                -P ${CMAKE_CURRENT_SOURCE_DIR}/second_run.cmake)
set_tests_properties(gpu.second_run_compiles_nothing PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: the host device")

# They read some expressions anew on purpose, and say so.
set(data ${PROJECT_SOURCE_DIR}/examples/data)
foreach(command "kmeans;${data}/digits.npy" "logistic_regression;${data}" "n_body;300" "picture;checked.ppm;200"
                "mandelbrot;checked.ppm;100" "lattice_boltzmann;checked.ppm;48;3")
    list(POP_FRONT command name)
    add_device_test(checked.${name} host env KILN_CHECK=stale $<TARGET_FILE:${name}> ${command})
    set_tests_properties(checked.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "this evaluates")
endforeach()

# scripts/check_gpt2.py does the same with the real weights.
if(TARGET gpt2 AND Python3_Interpreter_FOUND)
    set(tiny_gpt2 ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/tiny_gpt2.py $<TARGET_FILE:gpt2>)
    add_device_test(example.gpt2 any ${tiny_gpt2})
    add_stand_in_test(stand_in.example.gpt2 plain ${tiny_gpt2})
else()
    add_skipped_test(example.gpt2 "this needs Python, libzip and nlohmann/json")
endif()
