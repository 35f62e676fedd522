#pragma once

// Marks a definition in an .ipp file. kiln::compiled builds those files once; otherwise every user of the
// headers sees them, and they must be inline.
#ifdef KILN_COMPILED
#define KILN_API
#else
#define KILN_API inline
#endif
