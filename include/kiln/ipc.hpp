#pragma once

// Arrays and events that other processes can open.

#include <kiln/interop/ipc/ipc.hpp>
#include <kiln/kiln.hpp>

#include <kiln/interop/ipc/ipc.ipp>
