#pragma once

#include <kj/string.h>

// Cap'n Proto 0.9 expects C++20 to reverse its comparisons, which Clang 16 and later do not do for
// a class that declares `!=` too. The linter and the fuzzers need this ahead of everything.

#ifdef __clang__
namespace kj {

inline bool operator==(const char* a, const StringPtr& b) { return b == StringPtr(a); }

}  // namespace kj
#endif
