#pragma once

// A program with folds. Each row stays in the registers of its threads.

#include <kiln/exec/cuda/families/rows/conditions.hpp>
#include <kiln/exec/cuda/families/rows/writer.hpp>
