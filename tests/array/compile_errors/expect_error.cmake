# Passes if COMMAND fails with exactly one error, and MESSAGE is in its output.

execute_process(COMMAND ${COMMAND} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
string(FIND "${output}" "kiln: ${MESSAGE}" found)
string(REGEX MATCHALL " error: " errors "${output}")
list(LENGTH errors error_count)
if(status EQUAL 0 OR found EQUAL -1 OR NOT error_count EQUAL 1)
    message(FATAL_ERROR "Expected one error that says \"kiln: ${MESSAGE}\". The compiler said:\n${output}")
endif()
