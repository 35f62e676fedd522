#pragma once

// Durations and clocks. From g++ 13 on, <chrono> also brings time zones and <format>, which are slow to
// compile.

#include <version>

#if defined(__GLIBCXX__) && __has_include(<bits/chrono.h>)
#include <bits/chrono.h>
#else
#include <chrono>
#endif
