// Links with second.cpp, to prove that the headers define nothing twice.

#include <kiln/all.hpp>

kiln::expr<float> doubled(const kiln::expr<float>& x);

int main() { return sum(doubled(kiln::arange<float>(4))).item() == 12 ? 0 : 1; }
