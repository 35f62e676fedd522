#pragma once

#include <kiln/exec/cuda/families/stencil/conditions.hpp>
#include <kiln/exec/cuda/families/stencil/writer.hpp>
