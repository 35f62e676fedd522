# add_stand_in_library(NAME MAJOR LIBRARY...) puts libNAME.so.MAJOR beside the stand-in driver.
function(add_stand_in_library name major)
    add_library(stand_in_${name} MODULE ${name}.cpp)
    set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${major}
                          LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:stand_in_driver>)
    target_link_libraries(stand_in_${name} PRIVATE stand_in_driver kiln::kiln ${ARGN})
    add_dependencies(stand_ins stand_in_${name})
endfunction()

if(KILN_HAS_MATH_LIBRARIES)
    add_stand_in_library(cublas 13)
    add_stand_in_library(cufft 12)
    # Its transforms are plain sums.
    target_compile_options(stand_in_cufft PRIVATE -O2)
    if(KILN_LAPACK)
        add_stand_in_library(cusolver 12 ${KILN_LAPACK})
    endif()
endif()
if(TARGET mpi_and_nccl)
    add_stand_in_library(nccl 2 mpi_and_nccl)
endif()
