// x86-64 code that compilers do not write: several entries, no sizes, and odd instructions.
#include <stdio.h>

__asm__(
    ".text\n"
    // A second entry with a symbol, and a third that only a jump from `borrower` reveals.
    ".globl outer, inner\n"
    ".type outer, @function\n"
    ".type inner, @function\n"
    "outer: add $1, %edi\n"
    "inner: add $2, %edi\n"
    ".Lhidden: lea 3(%rdi), %eax\n"
    "  ret\n"
    ".size outer, . - outer\n"

    ".globl borrower\n"
    ".type borrower, @function\n"
    "borrower: test $1, %edi\n"
    "  jne .Lhidden\n"
    "  call inner\n"
    "  mov %eax, %edi\n"
    "  jmp outer\n"
    ".size borrower, . - borrower\n"

    // No type and no size, with a label, a jump over a prefix, and dead code.
    ".p2align 4\n"
    ".globl sizeless\n"
    "sizeless: mov %edi, -4(%rsp)\n"
    "  test $2, %edi\n"
    "  je 1f\n"
    "  lock\n"
    "1: incl -4(%rsp)\n"
    "label: mov -4(%rsp), %eax\n"
    "  rep ret\n"
    "  ud2\n"
    "  jmp 1b\n"
    "  int3\n"
    "  hlt\n"
    "  nop\n"

    // A branch that is never taken, aimed past the end.
    ".p2align 4\n"
    ".globl past_end\n"
    ".type past_end, @function\n"
    "past_end: mov %edi, %eax\n"
    "  cmp $-1, %edi\n"
    "  je 1f\n"
    "  ret\n"
    "1:\n"
    ".size past_end, . - past_end\n"

    // BOLT builds no graph for a function that uses `loop`.
    ".p2align 4\n"
    ".globl counted\n"
    ".type counted, @function\n"
    "counted: lea 1(%rdi), %ecx\n"
    "  xor %eax, %eax\n"
    "1: add %ecx, %eax\n"
    "  loop 1b\n"
    "  ret\n"
    ".size counted, . - counted\n"

    // The address of one of its own instructions.
    ".globl escaping\n"
    ".type escaping, @function\n"
    "escaping: lea 1f(%rip), %rax\n"
    "  jmp *%rax\n"
    "  nop\n"
    "1: mov %edi, %eax\n"
    "  ret\n"
    ".size escaping, . - escaping\n");

unsigned outer(unsigned), inner(unsigned), borrower(unsigned), sizeless(unsigned);
unsigned past_end(unsigned), counted(unsigned), escaping(unsigned);

int main(void) {
  unsigned total = 0;
  for (unsigned i = 0; i < 20; i++)
    total += outer(i) + inner(i) + borrower(i) + sizeless(i) + past_end(i) + counted(i) + escaping(i);
  printf("%u\n", total);
  return 0;
}
