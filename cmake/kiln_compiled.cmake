# Defines kiln::compiled. An installed kiln reads this too, so that the core gets its user's compiler and flags.

if(TARGET kiln::compiled)
    return()
endif()

add_library(kiln_compiled STATIC EXCLUDE_FROM_ALL
            ${CMAKE_CURRENT_LIST_DIR}/compiled_runtime.cpp
            ${CMAKE_CURRENT_LIST_DIR}/compiled_arrays.cpp
            ${CMAKE_CURRENT_LIST_DIR}/compiled_algorithms.cpp
            ${CMAKE_CURRENT_LIST_DIR}/compiled_lambdas.cpp)
set_target_properties(kiln_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(kiln_compiled PUBLIC KILN_COMPILED)
target_link_libraries(kiln_compiled PUBLIC kiln::kiln)

# Not an alias, or install(EXPORT) of a user's library that links it would demand the export of kiln_compiled.
add_library(kiln::compiled INTERFACE IMPORTED GLOBAL)
target_link_libraries(kiln::compiled INTERFACE kiln_compiled)
