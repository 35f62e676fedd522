#pragma once

// Durations and clocks. From g++ 13 on, <chrono> also brings time zones and <format>, which take longer to
// compile than all of kiln's public headers.

#include <version>

#if defined(__GLIBCXX__) && __has_include(<bits/chrono.h>)
#include <bits/chrono.h>
#else
#include <chrono>
#endif
