// Asks for memory that a loop will soon need. The address need not be valid.
#pragma once

#include "dispatch.hpp"

namespace jaeda {

JAEDA_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

}  // namespace jaeda
