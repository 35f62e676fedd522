#pragma once

// NumPy's .npz files. It needs libzip 1.7 or newer: link the CMake target kiln::npz, or -lzip.

#if !__has_include(<zip.h>)
#error "kiln/npz.hpp needs libzip: install libzip-dev, or conda-forge's libzip, and link kiln::npz or -lzip"
#endif

#include <kiln/interop/npz/npz_reader.hpp>
#include <kiln/interop/npz/npz_writer.hpp>
#include <kiln/kiln.hpp>
