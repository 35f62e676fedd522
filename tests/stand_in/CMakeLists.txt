# A stand-in CUDA driver and NVRTC, with which unchanged programs run their GPU path on the CPU.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(KILN_STAND_IN_COMPILER ${CMAKE_CXX_COMPILER})
else()
    find_program(KILN_STAND_IN_COMPILER g++)
endif()
if(KILN_STAND_IN_COMPILER)
    execute_process(COMMAND ${KILN_STAND_IN_COMPILER} -dumpversion OUTPUT_VARIABLE compiler_version)
endif()

if(compiler_version VERSION_GREATER_EQUAL 12 AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_library(stand_in_driver SHARED driver.cpp grid.cpp)
    set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
    target_compile_options(stand_in_driver PRIVATE -O2)

    set(kernel_headers cuda_on_cpu.hpp kernel_interface.hpp module_exports.hpp user_built_ins.hpp)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_headers})
    foreach(header IN LISTS kernel_headers)
        file(MD5 ${CMAKE_CURRENT_SOURCE_DIR}/${header} header_digest)
        string(APPEND digest ${header_digest})
    endforeach()
    string(JOIN " " compile_kernel "'${KILN_STAND_IN_COMPILER}'" -std=c++17 -Og -w -fpermissive -Wno-narrowing -pipe
           -fPIC -shared -nostdinc -nodefaultlibs -fvisibility=hidden -fno-exceptions -fno-gnu-unique -fno-strict-aliasing
           -fno-threadsafe-statics -ffp-contract=off -I "'${CMAKE_CURRENT_SOURCE_DIR}'" -include cuda_on_cpu.hpp)
    add_library(stand_in_nvrtc MODULE nvrtc.cpp)
    target_link_options(stand_in_nvrtc PRIVATE LINKER:--build-id)
    target_compile_definitions(stand_in_nvrtc PRIVATE "STAND_IN_COMPILER=\"${compile_kernel}\""
                               "STAND_IN_LIBRARIES=\"'$<TARGET_FILE:stand_in_driver>' -lgcc\""
                               "STAND_IN_DIGEST=\"${digest}\"")

    set_target_properties(stand_in_driver stand_in_nvrtc PROPERTIES CXX_VISIBILITY_PRESET hidden)
    foreach(library stand_in_driver stand_in_nvrtc)
        target_compile_features(${library} PRIVATE cxx_std_20)
        target_link_libraries(${library} PRIVATE kiln::cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
    endforeach()
    add_custom_target(stand_ins)
    add_dependencies(stand_ins stand_in_driver stand_in_nvrtc)
    add_subdirectory(libraries)
endif()

add_scenario_program(kiln_checker checker_test.cpp)
add_stand_in_test(stand_in.checker preload_asan kiln_checker checker built_ins)
add_device_test(gpu.built_ins gpu kiln_checker --needs-gpu built_ins)
