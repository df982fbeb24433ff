#include "work.h"

__asm__(".text\n.globl forty_two\nforty_two: movl $42, %eax\nret");
uint32_t forty_two(void);

NOINLINE uint32_t rotate(uint32_t sum, uint32_t x) {
  if (x & 1)
    __asm__("roll %1, %0" : "+r"(sum) : "i"(5) : "cc");
  else
    __asm__ volatile("testl $2, %1\njz 1f\nincl %0\n1:" : "+r"(sum) : "r"(x) : "cc");
  return sum;
}

// A second copy of this statement would define its symbol twice.
NOINLINE uint32_t labelled(uint32_t sum, uint32_t x) {
  __asm__ volatile(".globl only_once\nonly_once: addl %1, %0" : "+r"(sum) : "r"(x) : "cc");
  return mix(sum, x);
}

NOINLINE uint32_t jump(uint32_t sum, uint32_t x) {
  __asm__ goto("addl %1, %0\njc %l[carried]" : "+r"(sum) : "r"(x) : "cc" : carried);
  return sum;
carried:
  return sum ^ 1;
}

__attribute__((naked)) uint32_t bare(void) { __asm__("movl $7, %eax\nret"); }

int main(void) {
  uint32_t sum = forty_two() + bare(), x = 1;
  for (int i = 0; i < ROUNDS; i++) {
    x = next(x);
    sum = jump(labelled(rotate(sum, x), x), x);
  }
  printf("%u\n", sum);
}
