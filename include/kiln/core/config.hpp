#pragma once

// Marks a definition in an .ipp file. With KILN_COMPILED one file or library builds those; otherwise every
// user of the headers sees them, and they must be inline.
#ifdef KILN_COMPILED
#define KILN_API
#else
#define KILN_API inline
#endif

// GNU ld and gold refuse a symbol that is thread-local in one file and not in another, and print its name. It
// is hidden, so each shared library makes its own choice.
// NOLINTBEGIN(misc-definitions-in-headers): it is weak.
extern "C" {
#ifdef KILN_COMPILED
[[gnu::weak, gnu::visibility("hidden")]] char some_files_have_KILN_COMPILED_and_some_do_not;
#else
[[gnu::weak, gnu::visibility("hidden")]] thread_local char some_files_have_KILN_COMPILED_and_some_do_not;
#endif
}
// NOLINTEND(misc-definitions-in-headers)
