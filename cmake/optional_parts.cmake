# Finds what kiln's own tests, examples and benchmarks need for the optional headers. None of it is required.

find_path(KILN_CUBLAS_INCLUDE_DIR cublas_v2.h PATHS ${KILN_CUDA_INCLUDE_DIR} NO_DEFAULT_PATH)
find_path(KILN_CUSOLVER_INCLUDE_DIR cusolverDn.h PATHS ${KILN_CUDA_INCLUDE_DIR} NO_DEFAULT_PATH)
find_path(KILN_CUFFT_INCLUDE_DIR cufftXt.h PATHS ${KILN_CUDA_INCLUDE_DIR} NO_DEFAULT_PATH)
if(KILN_CUBLAS_INCLUDE_DIR AND KILN_CUSOLVER_INCLUDE_DIR AND KILN_CUFFT_INCLUDE_DIR)
    set(KILN_HAS_MATH_LIBRARIES ON)
endif()

find_library(KILN_LAPACK NAMES liblapack.so.3 libopenblas.so.0)
find_library(KILN_FFTW libfftw3.so.3)
find_library(KILN_FFTW_FLOAT libfftw3f.so.3)
if(KILN_LAPACK)
    set(KILN_HAS_HOST_linalg ON)
endif()
if(KILN_FFTW AND KILN_FFTW_FLOAT)
    set(KILN_HAS_HOST_fft ON)
endif()

include(CheckIncludeFileCXX)
check_include_file_cxx(nlohmann/json_fwd.hpp KILN_HAS_JSON)

if(EXISTS ${KILN_CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
    set(KILN_HAS_NVTX ON)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
find_path(KILN_NCCL_INCLUDE_DIR nccl.h HINTS ${KILN_CUDA_INCLUDE_DIR})
if(MPI_CXX_FOUND AND KILN_NCCL_INCLUDE_DIR)
    add_library(mpi_and_nccl INTERFACE IMPORTED)
    target_include_directories(mpi_and_nccl INTERFACE ${KILN_NCCL_INCLUDE_DIR})
    target_link_libraries(mpi_and_nccl INTERFACE MPI::MPI_CXX)
endif()

# Distributions package a dlpack.h from before 1.0, so one that came with a Python package is preferred.
find_package(Python3 3.10 QUIET COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
if(Python3_Interpreter_FOUND)
    execute_process(COMMAND ${Python3_EXECUTABLE} -c "import importlib.util as u
print(*(s.submodule_search_locations[0] for s in map(u.find_spec, ['tvm_ffi', 'torch']) if s), sep=';', end='')"
                    OUTPUT_VARIABLE kiln_dlpack_packages)
endif()
find_file(KILN_DLPACK_HEADER dlpack.h HINTS ${kiln_dlpack_packages} PATH_SUFFIXES include/dlpack include/ATen dlpack)
if(KILN_DLPACK_HEADER)
    file(STRINGS ${KILN_DLPACK_HEADER} kiln_dlpack_version REGEX "define DLPACK_MAJOR_VERSION")
endif()
if(kiln_dlpack_version)
    # A folder of its own, since a package's other headers may hide the system's: PyTorch brings another fmt.
    configure_file(${KILN_DLPACK_HEADER} dlpack/dlpack/dlpack.h COPYONLY)
    add_library(dlpack_header INTERFACE IMPORTED)
    target_include_directories(dlpack_header INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/dlpack)
endif()

# A compiler from conda does not see the system's headers.
if(TARGET kiln::npz AND TARGET kiln::safetensors)
    include(CheckCXXSourceCompiles)
    set(CMAKE_REQUIRED_LIBRARIES kiln::npz kiln::safetensors)
    check_cxx_source_compiles("#include <zip.h>
        #include <nlohmann/json_fwd.hpp>
        int main() { zip_discard(nullptr); }" KILN_HAS_FILE_LIBRARIES)
    unset(CMAKE_REQUIRED_LIBRARIES)
endif()

find_path(KILN_LIBCUDACXX_INCLUDE_DIR cuda/std/mdspan PATHS ${KILN_CUDA_INCLUDE_DIR} PATH_SUFFIXES cccl NO_DEFAULT_PATH)
if(KILN_LIBCUDACXX_INCLUDE_DIR)
    add_library(libcudacxx INTERFACE IMPORTED)
    target_include_directories(libcudacxx INTERFACE ${KILN_LIBCUDACXX_INCLUDE_DIR})
    # CUDA's global `half` would clash with kiln's, in tests that use its namespace.
    target_compile_definitions(libcudacxx INTERFACE CCCL_DISABLE_FP16_SUPPORT CCCL_DISABLE_BF16_SUPPORT)
endif()
