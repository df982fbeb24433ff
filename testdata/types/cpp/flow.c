// Indirect calls that an optimiser copies, merges, or moves away from their arguments.
typedef int (*Callee)(int);
static int next(int x) { return x + 1; }
static volatile Callee chosen = next;

int inlined(int x) {
  return chosen(x); // site
}

__attribute__((noinline)) int arms(Callee f, Callee g, int rounds) {
  int sum = 0;
  for (int i = 0; i < rounds; i++) {
    switch (i % 7) {
    case 0: sum += f(1); break; // site
    case 1: sum += g(2); break; // site
    case 2: sum ^= f(3); break; // site
    case 3: sum -= g(4); break; // site
    case 4: sum += inlined(5); break;
    default: sum *= f(6); // site
    }
  }
  return sum;
}

__attribute__((noinline)) int tails(Callee f, Callee g, int x) {
  if (x & 1)
    return f(x); // site
  return g(x + 1); // site
}

__attribute__((noinline)) int after_copy(char *to, const char *from, unsigned long size) {
  __builtin_memcpy(to, from, size);
  return chosen(*to); // site
}

int main(int argc, char **argv) {
  char to[8];
  arms(chosen, chosen, 70);
  tails(chosen, chosen, argc);
  tails(chosen, chosen, argc + 1);
  return !inlined(after_copy(to, argv[0], argc));
}
