# Programs that were written against a release, and files that it stored. None may change: if one fails, mend kiln.

set(CMAKE_UNITY_BUILD OFF)
include(../examples/example_tests.cmake)

add_area_test(released.unchanged sha256sum --check --quiet SHA256SUMS)
set_tests_properties(released.unchanged PROPERTIES WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

# add_released_program(PATH LIBRARY...). Warnings are off, because a later release may add some.
function(add_released_program path)
    cmake_path(GET path FILENAME name)
    add_executable(released_${name} 0.1/${path}.cpp)
    target_link_libraries(released_${name} PRIVATE kiln::compiled ${ARGN})
    target_compile_options(released_${name} PRIVATE -w)
endfunction()

foreach(example kmeans logistic_regression monte_carlo n_body own_functions picture streams own_code/conjugate_gradient
        own_code/diagnose own_code/opengl own_code/own_kernels own_code/two_processes)
    add_released_program(examples/${example})
endforeach()
if(TARGET mpi_and_nccl)
    foreach(path examples/ecosystem/heat examples/ecosystem/sharded_kmeans docs/scaling)
        add_released_program(${path} mpi_and_nccl)
    endforeach()
endif()
if(TARGET dlpack_header AND TARGET Python3::Module)
    Python3_add_library(released_kiln_example MODULE 0.1/examples/ecosystem/python_extension.cpp)
    set_target_properties(released_kiln_example PROPERTIES OUTPUT_NAME kiln_example)
    target_link_libraries(released_kiln_example PRIVATE kiln::compiled dlpack_header)
    target_compile_options(released_kiln_example PRIVATE -w)
endif()
add_example_tests(released_)

foreach(path docs/pages docs/readme docs/tutorial stored/open)
    add_released_program(${path})
endforeach()
add_device_test(released.docs.readme any released_readme)
add_device_test(released.stored.npy any released_open npy)
add_device_test(gpu.released.stored.module gpu released_open module)
set_tests_properties(released.docs.readme released.stored.npy gpu.released.stored.module PROPERTIES
                     WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/0.1/stored)
# The rows' highest shares are 1/2 and 5/8.
set_tests_properties(released.docs.readme PROPERTIES PASS_REGULAR_EXPRESSION "0\\.562[45]")
add_device_test(released.docs.tutorial any released_tutorial)
set_tests_properties(released.docs.tutorial PROPERTIES PASS_REGULAR_EXPRESSION "row 1234 is the oddest.*µs")

set(on_any_device algorithms architecture arrays graphs guarantees)
set(on_a_gpu functions kernels textures existing_code)
add_device_test(released.docs.pages any released_pages ${on_any_device})
add_stand_in_test(stand_in.released.docs.pages plain released_pages ${on_any_device} ${on_a_gpu})
# Ten billion random numbers are too many for the host and the stand-in.
add_device_test(gpu.released.docs.pages gpu released_pages ${on_a_gpu} random_numbers)

if(KILN_HAS_MATH_LIBRARIES AND TARGET dlpack_header)
    add_released_program(docs/interop dlpack_header)
    add_device_test(gpu.released.docs.interop gpu released_interop)
else()
    add_skipped_test(released.docs.interop "the libraries that this page describes are not installed")
endif()
if(TARGET released_interop AND TARGET stand_in_cusolver)
    add_stand_in_test(stand_in.released.docs.interop plain released_interop)
endif()

if(TARGET released_scaling)
    foreach(rank 0 1)
        configure_file(0.1/stored/scores.npy part${rank}.npy COPYONLY)
    endforeach()
    add_device_test(host.released.docs.scaling host ${run_ranks} 2 $<TARGET_FILE:released_scaling>)
    # Twice the sum of the squares of log 2, log 2 and log 5.
    set_tests_properties(host.released.docs.scaling PROPERTIES PASS_REGULAR_EXPRESSION "total 7\\.1023")
else()
    add_skipped_test(released.docs.scaling "this needs MPI and nccl.h")
endif()
