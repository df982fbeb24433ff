#include "work.h"

static uint32_t destroyed;

struct Guard {
  uint32_t x;
  ~Guard() { destroyed = mix(destroyed, x); }
};

struct Shape {
  virtual uint32_t area(uint32_t x) const = 0;
};
struct Square : Shape {
  uint32_t area(uint32_t x) const override {
    if (x % 401 == 0)
      throw x;
    return x * x;
  }
};
struct Line : Shape {
  uint32_t area(uint32_t x) const override {
    if (x % 797 == 0)
      throw "a line";
    return 0;
  }
};

NOINLINE uint32_t measure(const Shape &shape, uint32_t x) {
  Guard guard{x};
  uint32_t sum = 0;
  for (uint32_t i = 0; i <= x % 3; i++) {
    try {
      sum += shape.area(x + i);
    } catch (uint32_t thrown) {
      if (thrown & 1)
        throw;
      sum ^= thrown;
    }
  }
  return sum;
}

int main() {
  Square square;
  Line line;
  const Shape *shapes[] = {&square, &square, &line};
  uint32_t sum = 0, x = 1, caught = 0;
  for (int i = 0; i < ROUNDS; i++) {
    x = next(x);
    try {
      sum += measure(*shapes[(x >> 8) % 3], x);
    } catch (uint32_t thrown) {
      sum -= thrown;
    } catch (...) {
      caught++;
    }
  }
  printf("%u %u %u\n", sum, caught, destroyed);
}
