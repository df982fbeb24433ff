/* Loops on one line, inlined copies, macros, code that LLVM moves, and calls that do not return. */
#include <setjmp.h>
#include <stdlib.h>

#define TWICE(statement) do { statement; statement; } while (0)
#define CLAMP(value) if ((value) > 50) sink = 50; else note(value)

static volatile int sink;
static jmp_buf escape;

static void note(int value) {
    sink = value;
}

static int sum_to(int limit) {
    int sum = sink;
    for (int i = 0; i < limit; i++) sink = sum += i;
    return sum;
}

int halve(int value) {
    if (value & 1)
        note(value);
    return value / 2;
}

static void drain(void) {
    do
        sink = sink / 2;
    while (sink > 3);
}

__attribute__((noinline)) static void odd(int value) { sink += value; }
__attribute__((noinline)) static void even(int value) { sink -= value; }
void (*handlers[])(int) = {even, odd, odd, odd};

__attribute__((noinline)) void classify(int value) {
    switch (value % 10) {
    case 0:
        TWICE(note(value));
        break;
    case 3:
    case 4:
        CLAMP(value);
        break;
    case -7:
        abort();
    default:
        sink = halve(value);
    }
    handlers[value & 3](value);
}

__attribute__((noinline)) void work(int rounds) {
    int value = 0;
    int early = rounds * 3;
    if (sink > 5)
        sink = early;
again:
    classify(value);
    if (value % 7 == 0 &&
        sink > 10)
        sink = sum_to(value);
    if (sink > 20
        && sink < 400)
        sink = 1;
    sink = 100;
    drain();
    if (++value < rounds) goto again;
    sink = sum_to(3) + halve(rounds);
}

__attribute__((noinline)) void check(int value) {
    if (value == 5)
        longjmp(escape, 1);
    if (value == 9)
        exit(0);
    sink = value;
}

__attribute__((noinline)) void check_all(int from) {
    for (int value = from; value < 20; value++)
        check(value);
    sink = 0;
}

int main(void) {
    work(100);
    if (!setjmp(escape))
        check_all(0);
    check_all(6);
    return 1;
}
