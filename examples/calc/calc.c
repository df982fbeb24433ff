/* An interpreter of formulas, which parses the text again for every value of x. */
#include "calc.h"

struct parser {
  const char *next;
  unsigned long x;
};

static unsigned long expression(struct parser *p);

static unsigned long factor(struct parser *p) {
  unsigned long value = 0;
  if (*p->next == 'x') {
    p->next++;
    return p->x;
  }
  if (*p->next == '(') {
    p->next++;
    value = expression(p);
    if (*p->next == ')')
      p->next++;
    return value;
  }
  while (*p->next >= '0' && *p->next <= '9')
    value = value * 10 + (*p->next++ - '0');
  return value;
}

static unsigned long term(struct parser *p) {
  unsigned long value = factor(p);
  while (*p->next == '*' || *p->next == '/' || *p->next == '%') {
    char sign = *p->next++;
    unsigned long right = factor(p);
    if (sign == '*')
      value *= right;
    else if (right == 0)
      value = 0;
    else
      value = sign == '/' ? value / right : value % right;
  }
  return value;
}

static unsigned long expression(struct parser *p) {
  unsigned long value = term(p);
  while (*p->next == '+' || *p->next == '-') {
    char sign = *p->next++;
    unsigned long right = term(p);
    value = sign == '+' ? value + right : value - right;
  }
  return value;
}

unsigned long calc_sum(const char *formula, unsigned long n) {
  unsigned long sum = 0;
  for (unsigned long i = 0; i < n; i++) {
    struct parser p = {formula, i + 1};
    sum += expression(&p);
  }
  return sum;
}
