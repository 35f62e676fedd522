# Runs PROGRAM on DATA twice on a new disk cache in FOLDER. The first run must compile, and the second must not.

file(REMOVE_RECURSE "${FOLDER}")
set(ENV{KILN_CACHE_DIR} "${FOLDER}")
foreach(expected "[1-9][0-9]* compiled, 0 from" " 0 compiled, [1-9][0-9]* from")
    execute_process(COMMAND "${PROGRAM}" "${DATA}" OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
    if(output MATCHES "device host")
        message("skipped: the host device compiles nothing")
        return()
    elseif(NOT output MATCHES "${expected}")
        message(FATAL_ERROR "Expected \"${expected}\" in:\n${output}")
    endif()
endforeach()
