# Other processes, OpenGL, NVTX, nvcc, cuBLAS, cuSOLVER, cuFFT, DLPack, NCCL and MPI. Whatever is not installed makes its
# tests skip.

add_test_program(kiln_interop_tests interop_test.cpp sobol_test.cpp)
target_include_directories(kiln_interop_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples/own_code)
add_device_test(own_code.interop any kiln_interop_tests "[any]")
add_stand_in_test(stand_in.own_code.interop preload_asan kiln_interop_tests "[gpu],[any],[stand-in]")
add_stand_in_test(stand_in.own_code.gl plain kiln_interop_tests "[gl]")
add_device_test(gpu.own_code.interop gpu kiln_interop_tests --needs-gpu "[gpu]")
add_device_test(gpu.own_code.gl gpu kiln_interop_tests --needs-gpu "[gl]")
set_tests_properties(stand_in.own_code.gl gpu.own_code.gl PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: there is no")

find_library(KILN_CURAND_LIBRARY libcurand.so.10 HINTS ${kiln_cuda_roots} PATH_SUFFIXES lib64 lib ${kiln_cuda_target}/lib)
if(KILN_CURAND_LIBRARY)
    add_device_test(sobol any kiln_interop_tests "[sobol]")
    add_stand_in_test(stand_in.sobol plain kiln_interop_tests "[sobol]~[broad]~[nvrtc]")
    add_nvrtc_12_test(nvrtc_12.sobol kiln_interop_tests "[sobol][nvrtc]")
else()
    add_skipped_test(sobol "this needs cuRAND's library")
endif()

if(KILN_HAS_NVTX)
    target_compile_definitions(kiln_interop_tests PRIVATE KILN_HAS_NVTX)
    add_device_test(own_code.profiler any kiln_interop_tests "[profiler]")
    add_stand_in_test(stand_in.own_code.profiler plain kiln_interop_tests "[profiler]")
else()
    add_skipped_test(own_code.profiler "this needs the toolkit's NVTX headers")
endif()

# nvcc is called by hand, because enabling CMake's CUDA language would make every configure slower.
if(KILN_NVCC AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    find_library(KILN_CUDART_LIBRARY cudart_static HINTS ${kiln_cuda_roots} PATH_SUFFIXES lib64 lib ${kiln_cuda_target}/lib)
    # It refuses a g++ that is newer than itself.
    execute_process(COMMAND ${KILN_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -E -x cu /dev/null
                    RESULT_VARIABLE nvcc_status OUTPUT_QUIET ERROR_QUIET)
endif()
if(KILN_CUDART_LIBRARY AND nvcc_status STREQUAL 0)
    # The toolkit's own folders stay off the list, because nvcc orders them itself.
    set(fmt_headers "$<FILTER:$<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
    add_custom_command(OUTPUT mixed_test.o DEPENDS mixed_test.cu DEPFILE mixed_test.d COMMAND_EXPAND_LISTS VERBATIM
        COMMAND ${KILN_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -arch=compute_75 -DKILN_COMPILED
                -I${PROJECT_SOURCE_DIR}/include "$<$<BOOL:${fmt_headers}>:-I$<JOIN:${fmt_headers},;-I>>"
                $<$<BOOL:${KILN_WARNINGS_AS_ERRORS}>:-Werror=all-warnings> -MD -MF mixed_test.d
                -c ${CMAKE_CURRENT_SOURCE_DIR}/mixed_test.cu -o mixed_test.o)
    add_executable(kiln_mixed mixed_test.o)
    set_target_properties(kiln_mixed PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(kiln_mixed PRIVATE kiln::compiled ${KILN_CUDART_LIBRARY} rt)
    add_device_test(gpu.own_code.nvcc gpu kiln_mixed)
else()
    add_skipped_test(gpu.own_code.nvcc "this needs nvcc, the CUDA runtime and a g++ that nvcc accepts")
endif()

add_test_program(kiln_libraries libraries_test.cpp linalg_test.cpp residual_test.cpp)
add_device_test(host.libraries host kiln_libraries "[matmul],[no_gpu]")
foreach(part linalg fft)
    if(KILN_HAS_HOST_${part})
        add_device_test(host.${part} host kiln_libraries "[${part}]")
    else()
        add_skipped_test(host.${part} "this needs the host's LAPACK or FFTW")
    endif()
endforeach()

set(hiding ${CMAKE_CURRENT_BINARY_DIR}/empty_libraries)
foreach(library openblas.so.0 blas.so.3 lapack.so.3 fftw3.so.3 fftw3f.so.3)
    file(WRITE ${hiding}/lib${library} "")
endforeach()
add_device_test(host.libraries.missing host env LD_LIBRARY_PATH=${hiding} $<TARGET_FILE:kiln_libraries> "[without]")

if(KILN_HAS_MATH_LIBRARIES)
    target_compile_definitions(kiln_libraries PRIVATE KILN_HAS_MATH_LIBRARIES)
    add_device_test(host.libraries.nvidia host kiln_libraries "[nvidia]")
    add_device_test(gpu.libraries gpu kiln_libraries --needs-gpu "~[linalg]~[.]")
    add_device_test(gpu.linalg gpu kiln_libraries --needs-gpu "[linalg]~[residuals]")
    foreach(type float double complex_float complex_double)
        add_device_test(gpu.linalg.${type} gpu kiln_libraries --needs-gpu "[residuals][${type}]")
    endforeach()

    add_stand_in_test(stand_in.matmul plain kiln_libraries "[matmul]")
    add_stand_in_test(stand_in.fft plain kiln_libraries "[fft]~[broad]")
    if(TARGET stand_in_cusolver)
        add_stand_in_test(stand_in.linalg plain kiln_libraries "[linalg]~[broad],[order]")
        # So that the real NVRTC compiles these kernels too.
        set_tests_properties(stand_in.linalg PROPERTIES FIXTURES_SETUP algorithm_kernels)
    else()
        add_skipped_test(stand_in.linalg "the stand-in cuSOLVER needs LAPACK")
    endif()
else()
    foreach(test host.libraries.nvidia gpu.libraries gpu.linalg stand_in.matmul stand_in.fft stand_in.linalg)
        add_skipped_test(${test} "this needs cuBLAS, cuSOLVER and cuFFT")
    endforeach()
endif()

if(TARGET dlpack_header)
    add_test_program(kiln_dlpack dlpack_test.cpp)
    target_link_libraries(kiln_dlpack PRIVATE dlpack_header)
    add_device_test(host.dlpack host kiln_dlpack "~[gpu]")
    add_device_test(gpu.dlpack gpu kiln_dlpack --needs-gpu)
    add_stand_in_test(stand_in.dlpack preload_asan kiln_dlpack)
else()
    add_skipped_test(dlpack "this needs dlpack.h 1.0 or newer")
endif()

if(NOT TARGET mpi_and_nccl)
    add_skipped_test(distributed "this needs MPI and nccl.h")
    return()
endif()

add_test_program(kiln_distributed distributed_test.cpp)
target_link_libraries(kiln_distributed PRIVATE mpi_and_nccl)
set(in_order $<TARGET_FILE:kiln_distributed> --order decl)
add_device_test(host.distributed.alone host kiln_distributed "[alone]")
add_device_test(host.distributed host ${run_ranks} 3 ${in_order} "[ranks]")
add_device_test(gpu.distributed gpu ${run_ranks} 2 --needs-gpu ${in_order} "[ranks]")
add_stand_in_test(stand_in.distributed plain ${run_ranks} 3 ${in_order} "[ranks],[stand_in]")

# Without this setting, mpirun ends all the ranks as soon as one dies.
set(surviving env OMPI_MCA_orte_enable_recovery=1 ${run_ranks})
add_device_test(host.distributed.death host ${surviving} 3 ${in_order} "[death]")
add_device_test(gpu.distributed.death gpu ${surviving} 2 --needs-gpu ${in_order} "[death]")
set_tests_properties(host.distributed.death gpu.distributed.death PROPERTIES
                     PASS_REGULAR_EXPRESSION "all_reduce: [^\n]*end the job with MPI_Abort"
                     FAIL_REGULAR_EXPRESSION "nothing was thrown|time limit")
