#include <stdexcept>

#include "parts.h"

__attribute__((noinline)) static unsigned square(unsigned n) {
  if (n % 500 == 0) throw std::range_error("a round number");
  return n * n;
}

unsigned area(unsigned n) {
  try {
    return square(n);
  } catch (const std::range_error &) {
    return 7;
  }
}
