#include <kiln/all.hpp>

kiln::expr<float> doubled(const kiln::expr<float>& x) { return 2 * x; }
