/* A comment at the end of a line says how often the line runs. */
#include <stdio.h>
#include <string.h>

static volatile int sink;

static void note(int value) {
    sink = value; /* 120 */
}

__attribute__((noinline)) static void odd(int value) { sink += value; }
__attribute__((noinline)) static void even(int value) { sink -= value; }
void (*handlers[])(int) = {even, odd};

__attribute__((noinline)) int classify(int value, char *text) {
    switch (value % 10) { /* 100 */
    case 0:
        note(value); note(-value); /* 10 */
        break;
    case 3:
    case 4:
        memset(text, 'x', value); /* 20 */
        break;
    case -7:
        puts("never"); /* 0 */
    }
    handlers[value & 1](value); /* 100 */
    return value > 74 ? value : sink;
}

int main(void) {
    char text[100];
    for (int value = 0; value < 100; value++)
        note(classify(value, text)); /* 100 */
    return 0;
}
