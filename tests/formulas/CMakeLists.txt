# Random statements against plain loops.

add_executable(kiln_formulas main.cpp)
target_link_libraries(kiln_formulas PRIVATE kiln::compiled)
target_compile_options(kiln_formulas PRIVATE -Og)
add_device_test(host.formulas host kiln_formulas 0 4000)
add_stand_in_test(stand_in.formulas plain kiln_formulas 0 80)
add_device_test(gpu.formulas gpu kiln_formulas --needs-gpu 0 150)

# A failing case is only of use if what is printed compiles, and computes the same.
add_custom_command(OUTPUT printed.cpp DEPENDS kiln_formulas VERBATIM
                   COMMAND sh -c [[KILN_DEVICE=host "$0" --print 0 40 >printed.cpp]] $<TARGET_FILE:kiln_formulas>)
add_executable(printed_formulas printed.cpp)
set_target_properties(printed_formulas PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
target_link_libraries(printed_formulas PRIVATE kiln::compiled)
add_device_test(host.formulas.printed host printed_formulas)
