// Part of kiln::compiled.

#include <kiln/lambdas.ipp>
