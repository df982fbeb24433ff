// Jump tables, computed gotos, tail calls, aliases, cold paths and a callback from libc.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

static volatile unsigned seed = 1;
static atomic_uint events;

KEEP static unsigned next(void) {
  seed = seed * 1103515245 + 12345;
  return seed >> 16;
}

KEEP __attribute__((cold)) void rare(unsigned value) { atomic_fetch_add(&events, value); }

KEEP __attribute__((noreturn, cold)) void fail(const char *why) {
  puts(why);
  exit(1);
}

KEEP unsigned twice(unsigned value) { return value * 2 + next() % 2; }
unsigned doubled(unsigned value) __attribute__((alias("twice")));
KEEP static unsigned halve(unsigned value) { return value / 2 + next() % 2; }

// gcc moves two of the cases to `dense.cold`, so that the table spans both parts.
KEEP unsigned dense(unsigned kind, unsigned value) {
  switch (kind) {
  case 0: return value + next();
  case 1: return twice(value) ^ 5;
  case 2: value += 7; // fall through
  case 3: return value * next();
  case 4: rare(value); return next() + 4;
  case 5: return halve(value);
  case 6: return value - next() % 9;
  case 7: rare(1); rare(2); return value;
  case 8: return value << (next() & 3);
  case 9: return ~next();
  case 10: return twice(next()) + 3;
  case 11: return halve(next()) * 5;
  case 40: fail("impossible kind");
  default: return 0;
  }
}

// Two tables side by side, whose addresses are loaded before the loop.
KEEP unsigned looped(unsigned rounds) {
  unsigned total = 0;
  while (rounds--) {
    switch (next() % 6) {
    case 0: total += twice(total); break;
    case 1: total ^= next(); break;
    case 2: total -= halve(total); break;
    case 3: total *= 3; break;
    case 4: total += 11; continue;
    case 5: total >>= 1; break;
    default: __builtin_unreachable();
    }
    switch (next() % 7) {
    case 0: total += next(); break;
    case 1: total |= 64; break;
    case 2: total = halve(total); break;
    case 3: total = twice(total); break;
    case 4: total -= 5; break;
    }
  }
  return total;
}

KEEP unsigned threaded(const unsigned char *code) {
  static const void *const steps[] = {&&stop, &&add, &&shift, &&mix};
  unsigned value = 1;
  goto *steps[*code++];
add:
  value += next();
  goto *steps[*code++];
shift:
  value <<= 1;
  goto *steps[*code++];
mix:
  value ^= twice(value);
  goto *steps[*code++];
stop:
  return value;
}

unsigned (*volatile chosen)(unsigned) = halve;
static unsigned (*const handlers[])(unsigned) = {twice, halve, doubled, halve};

KEEP unsigned through_pointer(unsigned value) { return value & 1 ? chosen(value) : next() + 1; }
KEEP unsigned through_array(unsigned value) { return value > 9 ? handlers[value & 3](value) : 0; }
KEEP unsigned maybe_tail(unsigned value) { return value & 2 ? twice(value) : value; }

KEEP unsigned checked(unsigned value) {
  if (value == 0xdeadbeef) __builtin_trap();
  if (value == 0xfeedface) abort();
  if (value % 16 == 0) rare(value);
  return value + next();
}

KEEP unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static int compare(const void *left, const void *right) {
  unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
  return (a > b) - (a < b);
}

int main(void) {
  static const unsigned char code[] = {1, 2, 3, 3, 1, 1, 2, 0};
  unsigned values[64];
  for (unsigned i = 0; i < 64; i++) {
    unsigned value = dense(i % 13, next()) + looped(i % 5) + threaded(code + i % 8);
    values[i] = checked(through_pointer(value) + through_array(value) + maybe_tail(value));
  }
  qsort(values, 64, sizeof *values, compare);
  printf("%u %u %u\n", values[32], fibonacci(10 + next() % 2), atomic_load(&events));
  return 0;
}
