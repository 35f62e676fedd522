add_library(misuse OBJECT misuse.cpp)
set_target_properties(misuse PROPERTIES UNITY_BUILD OFF)
target_link_libraries(misuse PRIVATE kiln::compiled)

set(includes "$<TARGET_PROPERTY:misuse,INCLUDE_DIRECTORIES>")
set(compiler ${CMAKE_CXX_COMPILER} -std=c++20 -DKILN_COMPILED -I${CMAKE_CURRENT_BINARY_DIR}
             "-I$<JOIN:${includes},$<SEMICOLON>-I>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # g++ finds this in place of the header, which it would otherwise read once for each case.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kiln)
    add_custom_command(OUTPUT kiln/loops.hpp.gch DEPFILE precompiled.d COMMAND_EXPAND_LISTS VERBATIM
                       COMMAND ${compiler} -w -MD -MF precompiled.d -x c++-header
                               ${PROJECT_SOURCE_DIR}/include/kiln/loops.hpp -o kiln/loops.hpp.gch)
    add_custom_target(misuse_header ALL DEPENDS kiln/loops.hpp.gch)
    add_dependencies(area_${area} misuse_header)
endif()
set(compile ${compiler} -fsyntax-only ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS misuse.cpp)
file(STRINGS misuse.cpp cases REGEX "^#.*CASE == ")
foreach(case IN LISTS cases)
    string(REGEX MATCH "CASE == ([0-9]+) // (.*)" matched "${case}")
    add_test(NAME compile_error.${CMAKE_MATCH_1}
             COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${compile};-DCASE=${CMAKE_MATCH_1}" "-DMESSAGE=${CMAKE_MATCH_2}"
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_error.cmake)
endforeach()
