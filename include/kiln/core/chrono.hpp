#pragma once

// Durations and clocks. From g++ 13 on, <chrono> also brings time zones and <format>, which add a third to
// the compile of a short file. libstdc++'s <mutex> defines just the part that its timed locks take, as kiln
// does.

#include <version>

#ifdef __GLIBCXX__
#include <mutex>
#else
#include <chrono>
#endif
