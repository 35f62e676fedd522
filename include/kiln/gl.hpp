#pragma once

// OpenGL's buffers and images as views and surfaces. It needs no OpenGL header or library of its own.

#include <kiln/interop/gl/gl.hpp>
#include <kiln/kiln.hpp>

#include <kiln/interop/gl/gl.ipp>
