#pragma once

// Sobol sequences. Their direction vectors come from cuRAND's library, which is opened at run time, on the
// host device too; its headers are not needed.

#include <kiln/interop/sobol/sobol_sequence.hpp>
#include <kiln/kiln.hpp>
