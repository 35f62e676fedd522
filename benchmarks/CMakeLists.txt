add_executable(kiln_benchmark algorithm_workloads.cpp contraction_sweep.cpp einsums.cpp filter_workloads.cpp
               irregular_workloads.cpp lambda_workloads.cpp main.cpp overheads.cpp reuse_workloads.cpp scan_workloads.cpp
               spelling_workloads.cpp stencil_sweep.cpp sweep.cpp workloads.cpp library_workloads.cpp linalg_cases.cpp)
set_target_properties(kiln_benchmark PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
target_link_libraries(kiln_benchmark PRIVATE kiln::compiled)

set(program_files algebra bulk dynamics grid loop main)
list(TRANSFORM program_files REPLACE .+ programs/\\0.cpp)
add_executable(kiln_programs ${program_files})
set_target_properties(kiln_programs PROPERTIES UNITY_BUILD ON)
target_link_libraries(kiln_programs PRIVATE kiln::compiled)

if(KILN_HAS_FILE_LIBRARIES)
    add_executable(kiln_load_file load_file.cpp)
    target_link_libraries(kiln_load_file PRIVATE kiln::compiled kiln::npz kiln::safetensors)
endif()

if(KILN_INSTALL)
    # The path keeps an fmt from outside the system's folders within reach.
    set_target_properties(kiln_benchmark PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS kiln_benchmark COMPONENT benchmarks)
    if(TARGET streams)
        install(PROGRAMS $<TARGET_FILE:streams> TYPE BIN RENAME kiln_benchmark_streams COMPONENT benchmarks)
    endif()
endif()

# compare.py times compiling this file. Building it here keeps it valid.
add_library(compile_time OBJECT compile_time/with_kiln.cpp)
target_link_libraries(compile_time PRIVATE kiln::compiled)
