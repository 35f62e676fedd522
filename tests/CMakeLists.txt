# Each folder is an area, which `scripts/test --area NAME` builds and runs alone.

include(helpers.cmake)

# Most of a test file's time goes to headers and to templates that the others need too, so a program's files are
# compiled in batches. Within one program, no two may use the same name for a helper.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 9)
# Optimising the tests would take longer than it saves.
add_compile_options(-O0)
include_directories(.)

add_library(test_main OBJECT support/main.cpp support/records.cpp)
set_target_properties(test_main PROPERTIES UNITY_BUILD OFF)
target_link_libraries(test_main PUBLIC kiln::compiled Catch2::Catch2)
target_compile_definitions(test_main PUBLIC "KILN_NUMPY_RECORDS=\"${CMAKE_CURRENT_SOURCE_DIR}/numpy\"")

add_library(scenario_runner OBJECT support/scenario.cpp)
target_compile_features(scenario_runner PRIVATE cxx_std_20)

set(source_folders core runtime jit plan ops exec array algorithm io interop)
add_custom_target(areas_on_gpu)
foreach(area stand_in ${source_folders} formulas examples benchmarks docs released packaging)
    add_custom_target(area_${area})
    add_custom_target(area_${area}_on_gpu)
    add_dependencies(areas_on_gpu area_${area}_on_gpu)
    add_subdirectory(${area})
endforeach()
