#ifndef CALC_H
#define CALC_H

/* The sum of a formula's values for x = 1 to n. A formula has numbers, x, + - * / % and brackets.
   Arithmetic is unsigned and wraps, and dividing by zero gives zero. */
unsigned long calc_sum(const char *formula, unsigned long n);

#endif
