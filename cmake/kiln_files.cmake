# Defines kiln::npz and kiln::safetensors, which bring what those headers need. Link them beside kiln::kiln or
# kiln::compiled. For one that cannot be defined, kiln_NAME_problem says how to get it.

# Debian's own CMake package of libzip fails unless its tools are installed too.
find_path(KILN_ZIP_INCLUDE_DIR zip.h)
find_library(KILN_ZIP_LIBRARY zip)
find_path(KILN_JSON_INCLUDE_DIR nlohmann/json.hpp)
mark_as_advanced(KILN_ZIP_INCLUDE_DIR KILN_ZIP_LIBRARY KILN_JSON_INCLUDE_DIR)

set(kiln_npz_problem "")
if(NOT KILN_ZIP_INCLUDE_DIR OR NOT KILN_ZIP_LIBRARY)
    set(kiln_npz_problem "kiln::npz needs libzip: install libzip-dev, or conda-forge's libzip.")
elseif(NOT TARGET kiln::npz)
    add_library(kiln::npz INTERFACE IMPORTED GLOBAL)
    target_include_directories(kiln::npz INTERFACE "${KILN_ZIP_INCLUDE_DIR}")
    target_link_libraries(kiln::npz INTERFACE "${KILN_ZIP_LIBRARY}")
endif()

set(kiln_safetensors_problem "")
if(NOT KILN_JSON_INCLUDE_DIR)
    set(kiln_safetensors_problem
        "kiln::safetensors needs nlohmann/json: install nlohmann-json3-dev, or conda-forge's nlohmann_json.")
elseif(NOT TARGET kiln::safetensors)
    add_library(kiln::safetensors INTERFACE IMPORTED GLOBAL)
    target_include_directories(kiln::safetensors INTERFACE "${KILN_JSON_INCLUDE_DIR}")
endif()
