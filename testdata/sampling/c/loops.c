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

enum { PLAIN = 24, LOOP = PLAIN, SKIP, GOTO };
#define OPCODE(n) \
  case n: \
    state = state * (2 * (n) + 3) + (state >> (n)); \
    if ((n) % 3) tick(&ticks); \
    pc++; \
    break;
#define FOUR(n) OPCODE(n) OPCODE(n + 1) OPCODE(n + 2) OPCODE(n + 3)
#define OPCODES FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20)

#define INTERPRETER(name) \
  APART unsigned long name(const short *start, long laps) { \
    volatile long ticks = 0; \
    unsigned long state = 1; \
    for (const short *pc = start;;) { \
      switch (*pc) { \
        OPCODES \
        case LOOP: \
          if (--laps == 0) return state; \
          pc += pc[1]; \
          break; \
        case SKIP: pc += 1 + state % 2; break; \
        case GOTO: pc = start + pc[1]; state++; break; \
        default: return 0; \
      } \
    } \
  }
INTERPRETER(few_jumps)
INTERPRETER(many_jumps)

/* Shaped like an interpreter, but it only goes forward, and its input may hold no jump. */
APART unsigned long lexer(const unsigned char *pc) {
  volatile long ticks = 0;
  for (unsigned long state = 1;;) {
    switch (*pc) {
      OPCODES
      case '#': pc = (const unsigned char *)strchr((const char *)pc, '\n'); break;
      case '"': pc += 2 + pc[1]; break;
      case '*': pc += state % 8; state++; break;
      default: return state;
    }
  }
}

int main(void) {
  long sum = 0;
  /* One long call among many short ones. */
  for (int i = 0; i < 1 << 20; i++) numbers[i] = i % 9;
  for (int i = 0; i < 100000; i++) sum += bounded(numbers, i == 77777 ? 1 << 20 : i % 5);

  memset(text, ' ', sizeof text - 1);
  for (int i = 0; i < 300000; i++) sum += scan(text + sizeof text - 1 - i % 23);

  static short code[5001];
  for (int i = 0; i < 4999; i++) code[i] = i % PLAIN;
  code[4999] = LOOP;
  code[5000] = -4999;
  sum += few_jumps(code, 100);
  code[5000] = -9;
  sum += many_jumps(code + 4990, 300000);

  /* One long input among many short ones. */
  static unsigned char input[24000001];
  for (int i = 0; i < 24000000; i++) input[i] = i % PLAIN;
  input[24000000] = '$';
  for (int i = 0; i < 40000; i++) sum += lexer(i == 20000 ? input : input + 23999998);

  sum += periodic(2000000) + aftermath(2000000);
  printf("%ld\n", sum);
}
