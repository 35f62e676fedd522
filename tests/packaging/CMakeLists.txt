# Each way of getting kiln into a user's build.

set(CMAKE_UNITY_BUILD OFF)

set(found_dependencies ${CMAKE_CURRENT_BINARY_DIR}/found_dependencies.cmake)
set(settings "")
foreach(variable CMAKE_MAKE_PROGRAM fmt_DIR KILN_CUDA_INCLUDE_DIR KILN_NVRTC_INCLUDE_DIR KILN_NVRTC_LIBRARY)
    string(APPEND settings "set(${variable} [[${${variable}}]] CACHE PATH \"\")\n")
endforeach()
file(WRITE ${found_dependencies} "${settings}")

set(ways installed archive fetch_content subdirectory vendored vendored_compiled missing_cuda without_catch2
    all_headers file_components)
foreach(way IN LISTS ways)
    add_test(NAME packaging.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ways_in ${way})
endforeach()
add_test(NAME packaging.fetching_cuda COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fetching_cuda)
if(TARGET kiln_benchmark AND KILN_INSTALL)
    add_test(NAME packaging.benchmarks
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ways_in benchmarks ${PROJECT_BINARY_DIR} $<CONFIG>)
    add_needs_of_command(area_${area} kiln_benchmark streams)
endif()

cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
string(REPLACE " Multi-Config" "" generator "${CMAKE_GENERATOR}")
set(environment CXX=${CMAKE_CXX_COMPILER} CMAKE_GENERATOR=${generator} FOUND_DEPENDENCIES=${found_dependencies}
    CUDA_INCLUDE_DIR=${KILN_CUDA_INCLUDE_DIR} NVRTC_INCLUDE_DIR=${KILN_NVRTC_INCLUDE_DIR}
    FMT_INCLUDE_DIR=$<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>
    FMT_LIBRARY_DIR=$<TARGET_FILE_DIR:fmt::fmt> KILN_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernel_cache)
get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}"
                     ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${cmake_folder})
# The longest go first, so that none runs on alone at the end.
set_tests_properties(packaging.installed packaging.vendored packaging.vendored_compiled PROPERTIES COST 100)

add_executable(header_only header_only/first.cpp header_only/second.cpp)
target_link_libraries(header_only PRIVATE kiln::kiln)
add_device_test(header_only any header_only)

add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers)

# Never built. It tells clang-tidy how the consumers are compiled.
add_library(consumers OBJECT EXCLUDE_FROM_ALL consumer/arrays.cpp consumer/runtime.cpp)
target_link_libraries(consumers PRIVATE kiln::compiled)

include(headers_alone.cmake)
