#pragma once

// Safetensors files. It needs the headers of nlohmann/json 3, which the CMake target kiln::safetensors
// brings.

#if !__has_include(<nlohmann/json.hpp>)
#error "kiln/safetensors.hpp needs nlohmann/json: install nlohmann-json3-dev, or conda-forge's nlohmann_json"
#endif

#include <kiln/interop/safetensors/safetensors_reader.hpp>
#include <kiln/interop/safetensors/safetensors_writer.hpp>
#include <kiln/kiln.hpp>
