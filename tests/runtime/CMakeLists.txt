add_test_program(kiln_runtime_tests graph_test.cpp pool_test.cpp runtime_test.cpp)
add_suites(kiln_runtime_tests STAND_IN pool runtime)
add_stand_in_test(as_orin.pool plain kiln_runtime_tests "[integrated]")
set_property(TEST as_orin.pool APPEND PROPERTY ENVIRONMENT STAND_IN_CARD=orin)
add_device_test(own_code.graph any kiln_runtime_tests -\# "[#graph_test]")
add_stand_in_test(stand_in.own_code.graph preload_asan kiln_runtime_tests -\# "[#graph_test]")

# The guarantees: on the stand-in driver, under the sanitizers, and on a GPU if there is one.

add_library(plugin_code OBJECT plugin.cpp)
set_target_properties(plugin_code PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(plugin_code PUBLIC kiln::compiled)
foreach(plugin first_plugin second_plugin)
    add_library(${plugin} MODULE)
    target_link_libraries(${plugin} PRIVATE plugin_code)
    target_link_options(${plugin} PRIVATE LINKER:--exclude-libs,ALL)
endforeach()
set_source_files_properties(lifetime_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            "FIRST_PLUGIN=\"$<TARGET_FILE:first_plugin>\";SECOND_PLUGIN=\"$<TARGET_FILE:second_plugin>\"")

add_scenario_program(kiln_safety failure_test.cpp lifetime_test.cpp order_test.cpp)
add_dependencies(kiln_safety first_plugin second_plugin)

add_stand_in_test(stand_in.failures preload_asan kiln_safety fault failing_warm_calls stalls)
add_stand_in_test(stand_in.failures_from_start plain kiln_safety failing_calls)
add_stand_in_test(stand_in.order plain kiln_safety order two_gpus threads)
add_stand_in_test(stand_in.lifetime plain kiln_safety lifetime exit plugins)

add_device_test(host.lifetime host kiln_safety lifetime plugins)
foreach(group exit fault lifetime order plugins sleep threads)
    add_device_test(gpu.${group} gpu kiln_safety --needs-gpu ${group})
endforeach()
# Another process on the GPU would take its turns in the midst of what these observe.
set_tests_properties(gpu.order gpu.sleep PROPERTIES RUN_SERIAL ON)

# A sanitizer must see kiln's own code too, so each has its own build of it.
function(add_sanitized_program name sanitizer)
    get_target_property(library_sources kiln_compiled SOURCES)
    list(FILTER library_sources EXCLUDE REGEX "(algorithms|lambdas)\\.cpp$")
    add_executable(${name} ${library_sources} ${ARGN})
    target_compile_definitions(${name} PRIVATE KILN_COMPILED)
    target_compile_options(${name} PRIVATE -fsanitize=${sanitizer} -g1)
    target_link_options(${name} PRIVATE -fsanitize=${sanitizer})
    target_link_libraries(${name} PRIVATE scenario_runner kiln::kiln)
endfunction()

if(KILN_HAS_ASAN)
    add_sanitized_program(kiln_safety_asan address lifetime_test.cpp order_test.cpp)
    add_stand_in_test(asan.stand_in asan kiln_safety_asan order two_gpus threads lifetime)
    add_device_test(asan.host host kiln_safety_asan threads lifetime)
else()
    add_skipped_test(asan "this needs g++ and a working AddressSanitizer")
endif()
if(KILN_HAS_TSAN)
    add_sanitized_program(kiln_safety_tsan thread order_test.cpp)
    add_stand_in_test(tsan.stand_in plain kiln_safety_tsan threads)
    add_device_test(tsan.host host kiln_safety_tsan threads)
else()
    add_skipped_test(tsan "this needs g++ and a working ThreadSanitizer")
endif()
