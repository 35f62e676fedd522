# Passes if COMMAND fails with exactly one error, and MESSAGE is in that error's own line.

execute_process(COMMAND ${COMMAND} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
string(REGEX MATCH " error: [^\n]*" first "${output}")
string(FIND "${first}" "kiln: ${MESSAGE}" found)
string(REGEX MATCHALL "[0-9:]* error: " errors "${output}")
# clang++ reports a deprecated operator twice: as a template, and as its instance.
if(first MATCHES "'operator[^']*' is deprecated")
    list(REMOVE_DUPLICATES errors)
endif()
list(LENGTH errors error_count)
if(status EQUAL 0 OR found EQUAL -1 OR NOT error_count EQUAL 1)
    message(FATAL_ERROR "Expected one error that says \"kiln: ${MESSAGE}\". The compiler said:\n${output}")
endif()
