#include "parts.h"

unsigned mix(unsigned sum, unsigned value) {
  if (value % 97 == 0) return sum ^ value;
  return sum * 31 + value;
}
