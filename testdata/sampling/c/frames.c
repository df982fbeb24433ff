// Whatever depends on the shape of the stack frame. A lost tail call, or an array that is not
// freed in each round, overflows the stack.
#include "work.h"
#include <alloca.h>
#include <stdarg.h>

NOINLINE uint32_t fill(uint32_t *items, uint32_t count, uint32_t x) {
  for (uint32_t i = 0; i < count; i++)
    items[i] = x + i;
  return items[x % count];
}

NOINLINE uint32_t arrays(uint32_t x) {
  uint32_t sum = 0;
  for (int i = 0; i < ROUNDS / 2; i++) {
    x = next(x);
    uint32_t items[1 + x % 4];
    sum = mix(sum, fill(items, 1 + x % 4, x));
  }
  return sum;
}

struct Node {
  struct Node *next;
  uint32_t value;
};

NOINLINE uint32_t list(uint32_t x) {
  struct Node *head = NULL;
  for (int i = 0; i < 100; i++) {
    struct Node *node = alloca(sizeof *node);
    *node = (struct Node){head, x = next(x)};
    head = node;
  }
  for (; head; head = head->next)
    x = mix(x, head->value);
  return x;
}

uint32_t odd(uint32_t sum, uint32_t x, int left);
uint32_t (*volatile after_even)(uint32_t, uint32_t, int) = odd;

NOINLINE uint32_t even(uint32_t sum, uint32_t x, int left) {
  if (left == 0)
    return sum;
  __attribute__((musttail)) return after_even(mix(sum, x), next(x), left - 1);
}

NOINLINE uint32_t odd(uint32_t sum, uint32_t x, int left) {
  if (left == 0)
    return ~sum;
  __attribute__((musttail)) return even(sum + x, next(x), left - 1);
}

NOINLINE uint32_t total(uint32_t count, ...) {
  va_list items;
  va_start(items, count);
  uint32_t sum = 0;
  for (uint32_t i = 0; i < count; i++)
    sum += i % 2 ? (uint32_t)va_arg(items, double) : va_arg(items, uint32_t);
  va_end(items);
  return sum;
}

int main(void) {
  uint32_t sum = 0, x = 1;
  for (int i = 0; i < ROUNDS / 400; i++)
    sum += list(x = next(x));
  for (int i = 0; i < ROUNDS / 2; i++) {
    x = next(x);
    sum += total(x % 5, x, 2.5, sum, 1e6);
  }
  printf("%u %u %u\n", sum, arrays(1), even(0, 1, ROUNDS));
}
