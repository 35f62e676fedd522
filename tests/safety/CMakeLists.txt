# The runtime's guarantees: on the stand-in driver, under the sanitizers, and on a GPU if there is one.

# As with the other tests, optimising would take longer than it saves.
add_compile_options(-O0)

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

add_library(scenario_runner OBJECT scenario.cpp)
target_compile_features(scenario_runner PRIVATE cxx_std_20)
add_executable(kiln_safety checker_test.cpp failure_test.cpp jit_test.cpp lifetime_test.cpp order_test.cpp)
target_link_libraries(kiln_safety PRIVATE scenario_runner kiln::compiled)
add_dependencies(kiln_safety first_plugin second_plugin)

add_stand_in_test(stand_in.checker preload_asan kiln_safety checker built_ins)
add_stand_in_test(stand_in.failures preload_asan kiln_safety fault failing_warm_calls stalls)
add_stand_in_test(stand_in.failures_from_start plain kiln_safety failing_calls)
add_stand_in_test(stand_in.order plain kiln_safety order two_gpus threads)
add_stand_in_test(stand_in.lifetime plain kiln_safety lifetime exit plugins)
add_stand_in_test(stand_in.jit plain kiln_safety cache search)

function(add_device_test name device)
    add_test(NAME ${name} COMMAND ${ARGN})
    set(environment KILN_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernel_cache)
    if(device STREQUAL host)
        # Counting GPUs starts the driver, which needs addresses that AddressSanitizer otherwise keeps for itself.
        list(APPEND environment KILN_DEVICE=host ASAN_OPTIONS=protect_shadow_gap=0)
    endif()
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endfunction()

add_device_test(host.lifetime host kiln_safety lifetime plugins)
foreach(group built_ins cache exit fault lifetime order plugins sleep threads)
    add_device_test(gpu.${group} gpu kiln_safety --needs-gpu ${group})
endforeach()
# Another process on the GPU would take its turns in the midst of what these observe.
set_tests_properties(gpu.order gpu.sleep PROPERTIES RUN_SERIAL ON)

# A sanitizer must see kiln's own code too, so each has its own build of it.
function(add_sanitized_program name sanitizer)
    get_target_property(library_sources kiln_compiled SOURCES)
    list(FILTER library_sources EXCLUDE REGEX "algorithms\\.cpp$")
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

if(TARGET streams)
    add_stand_in_test(stand_in.example.streams plain streams 256 16)
    add_device_test(example.streams any streams 4096)
endif()

set(KILN_NVRTC_12 "$ENV{KILN_NVRTC_12}" CACHE FILEPATH "A libnvrtc.so.12 to test, beside the NVRTC that kiln finds")
if(KILN_NVRTC_12)
    add_test(NAME nvrtc_12 COMMAND kiln_tests -\# "[#nvrtc_test][schedules]")
    set_tests_properties(nvrtc_12 PROPERTIES ENVIRONMENT "KILN_DEVICE=host;KILN_NVRTC=${KILN_NVRTC_12}")
else()
    add_skipped_test(nvrtc_12 "set KILN_NVRTC_12 to the path of a libnvrtc.so.12")
endif()
