# A user's project. WAY says how it gets kiln.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)
enable_testing()

if(WAY STREQUAL "find_package")
    find_package(kiln 0.1 REQUIRED ${PARTS})
    # As when another dependency asks for kiln too.
    find_package(kiln REQUIRED)
elseif(WAY STREQUAL "fetch_content")
    include(FetchContent)
    FetchContent_Declare(kiln GIT_REPOSITORY ${KILN_URL} GIT_TAG release)
    FetchContent_MakeAvailable(kiln)
else()
    add_subdirectory(kiln)
endif()

add_executable(runtime runtime.cpp)
target_link_libraries(runtime PRIVATE kiln::kiln)

add_executable(arrays EXCLUDE_FROM_ALL arrays.cpp)
target_link_libraries(arrays PRIVATE kiln::compiled)

# A library that is built on kiln must be exportable.
add_library(wrapper INTERFACE)
target_link_libraries(wrapper INTERFACE kiln::compiled)
install(TARGETS wrapper EXPORT wrapper)
install(EXPORT wrapper DESTINATION share/cmake/wrapper)
