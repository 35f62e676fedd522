#pragma once

// Which lines of a scope took the time. It needs the package nlohmann/json, as in Debian's
// nlohmann-json3-dev.

#include <kiln/io/profile.hpp>
#include <kiln/kiln.hpp>
