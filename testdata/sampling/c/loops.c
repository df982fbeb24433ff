/* One function for each kind of loop that adaptive sampling treats in its own way. */
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

static int numbers[1 << 20];
static char text[4096];

/* Its rounds are known on the way in. */
APART long bounded(const int *from, long count) {
  long sum = 0;
  for (long i = 0; i < count; i++) sum += from[i] > 3 ? from[i] : 1;
  return sum;
}

/* Tight, and of unknown length. */
APART long scan(const char *at) {
  const char *start = at;
  while (*at == ' ' || *at == '\t') at++;
  return at - start;
}

/* Its branch goes the same way at every fourth round, which a fixed gap would fall into step with. */
APART void tick(volatile long *state) { ++*state; }
APART long periodic(long rounds) {
  volatile long state = 0;
  for (long i = 0; i < rounds; i++)
    if (i % 4 == 0) tick(&state);
  return state;
}

/* Cold code after a hot loop, and an unlikely branch inside it. */
APART long aftermath(long rounds) {
  volatile long state = 0;
  for (long i = 0; i < rounds; i++) {
    tick(&state);
    if (__builtin_expect(i == 1234567, 0)) puts("once");
  }
  for (int i = 0; i < 7; i++)
    if (state % 7 == i) printf("remainder %d\n", i);
  return state;
}

enum { END = 14, LOOP };
#define OPCODE(n) case n: state = state * (2 * n + 3) + (state >> (n + 1)); tick(&ticks); pc++; break;

#define INTERPRETER(name) \
  APART unsigned long name(const unsigned char *start, long laps) { \
    volatile long ticks = 0; \
    unsigned long state = 1; \
    for (const unsigned char *pc = start;;) { \
      switch (*pc) { \
        OPCODE(0) OPCODE(1) OPCODE(2) OPCODE(3) OPCODE(4) OPCODE(5) OPCODE(6) \
        OPCODE(7) OPCODE(8) OPCODE(9) OPCODE(10) OPCODE(11) OPCODE(12) OPCODE(13) \
        case LOOP: \
          if (--laps == 0) return state; \
          pc = start; \
          break; \
        default: return 0; \
      } \
    } \
  }
INTERPRETER(few_jumps)
INTERPRETER(many_jumps)

int main(void) {
  long sum = 0;
  /* One long call among many short ones. */
  for (int i = 0; i < 1 << 20; i++) numbers[i] = i % 9;
  for (int i = 0; i < 100000; i++) sum += bounded(numbers, i == 77777 ? 1 << 20 : i % 5);

  memset(text, ' ', sizeof text - 1);
  for (int i = 0; i < 300000; i++) sum += scan(text + sizeof text - 1 - i % 23);

  static unsigned char code[5000];
  for (int i = 0; i < 4999; i++) code[i] = i * i / 7 % END;
  code[4999] = LOOP;
  sum += few_jumps(code, 100) + many_jumps(code + 4990, 300000);

  sum += periodic(2000000) + aftermath(2000000);
  printf("%ld\n", sum);
}
