#pragma once

#include <kiln/exec/cuda/families/contraction/conditions.hpp>
#include <kiln/exec/cuda/families/contraction/writer.hpp>
