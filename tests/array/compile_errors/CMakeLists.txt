add_library(misuse OBJECT misuse.cpp still_compiles.cpp)
set_target_properties(misuse PROPERTIES UNITY_BUILD OFF)
target_link_libraries(misuse PRIVATE kiln::compiled)

set(includes "$<TARGET_PROPERTY:misuse,INCLUDE_DIRECTORIES>")
set(compiler ${CMAKE_CXX_COMPILER} -std=c++20 -DKILN_COMPILED -I${CMAKE_CURRENT_BINARY_DIR}
             "-I$<JOIN:${includes},$<SEMICOLON>-I>")

# One run checks all the slips, so it needs no precompiled header.
set(compile ${compiler} -fsyntax-only)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    list(APPEND compile -ferror-limit=0)
endif()
add_test(NAME compile_error.slips
         COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${compile}" -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/slips.cpp
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_sentences.cmake)

# A static_assert fails once for each file, so each of these cases is a run. g++ finds the precompiled header
# by itself, and clang++ must be told.
list(APPEND compile ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)
set(precompile ${compiler} -w -MD -MF precompiled.d -x c++-header)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    list(APPEND precompile -fpch-instantiate-templates)
    list(APPEND compile -include-pch ${CMAKE_CURRENT_BINARY_DIR}/kiln/loops.hpp.gch)
endif()
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kiln)
add_custom_command(OUTPUT kiln/loops.hpp.gch DEPFILE precompiled.d COMMAND_EXPAND_LISTS VERBATIM
                   COMMAND ${precompile} ${PROJECT_SOURCE_DIR}/include/kiln/loops.hpp -o kiln/loops.hpp.gch)
add_custom_target(misuse_header ALL DEPENDS kiln/loops.hpp.gch)
add_dependencies(area_${area} misuse_header)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS misuse.cpp)
file(STRINGS misuse.cpp cases REGEX "^#.*CASE == ")
foreach(case IN LISTS cases)
    string(REGEX MATCH "CASE == ([0-9]+) // (.*)" matched "${case}")
    add_test(NAME compile_error.${CMAKE_MATCH_1}
             COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${compile};-DCASE=${CMAKE_MATCH_1}" "-DMESSAGE=${CMAKE_MATCH_2}"
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_error.cmake)
endforeach()
