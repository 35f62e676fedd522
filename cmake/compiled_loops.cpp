// Part of kiln::compiled.

#include <kiln/loops.ipp>
