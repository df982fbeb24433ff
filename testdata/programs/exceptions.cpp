// Landing pads for catches and destructors, a rethrow, virtual calls and a switch that throws.
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#define KEEP __attribute__((noinline))

namespace {

volatile unsigned cleanups;

struct Guard {
  ~Guard() { cleanups = cleanups + 1; }
};

struct Shape {
  virtual ~Shape() = default;
  virtual unsigned area() const = 0;
};

struct Square : Shape {
  unsigned side;
  explicit Square(unsigned side) : side(side) {}
  unsigned area() const override { return side * side; }
};

struct Line : Shape {
  unsigned area() const override { throw std::domain_error("a line has no area"); }
};

KEEP unsigned scramble(unsigned value) { return value * 2654435761u >> (7 + cleanups % 2); }

} // namespace

KEEP unsigned step(unsigned kind, unsigned value) {
  Guard guard;
  switch (kind) {
  case 0: return scramble(value) + 1;
  case 1: return static_cast<unsigned>(std::to_string(value).size());
  case 2: throw std::runtime_error("two");
  case 3: return scramble(value + 3) ^ value;
  case 4: return scramble(scramble(value));
  case 5: throw value;
  case 6: return value / (scramble(value) | 1);
  case 7: return value * scramble(7);
  default: return value;
  }
}

KEEP unsigned relay(unsigned kind, unsigned value) {
  std::string note(40, 'x');
  try {
    return step(kind, value) + static_cast<unsigned>(note.size());
  } catch (unsigned thrown) {
    if (thrown % 2) throw;
    return scramble(thrown);
  }
}

KEEP unsigned measure(const Shape &shape) { return shape.area(); }

int main() {
  unsigned total = 0, caught = 0;
  for (unsigned i = 0; i < 18; i++) {
    try {
      total += relay(i % 9, i);
    } catch (const std::exception &error) {
      caught += error.what()[0] == 't';
    } catch (...) {
      caught += 10;
    }
  }
  std::vector<std::unique_ptr<Shape>> shapes;
  for (unsigned i = 0; i < 6; i++) shapes.push_back(std::make_unique<Square>(i));
  shapes.push_back(std::make_unique<Line>());
  for (const auto &shape : shapes) {
    try {
      total += measure(*shape);
    } catch (const std::domain_error &) {
      caught += 100;
    }
  }
  std::printf("%u %u %u\n", total, caught, cleanups);
}
