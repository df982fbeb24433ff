// A coroutine, which the compiler splits into pieces, and a global with an initialiser.
#include <coroutine>
#include <stdio.h>
#include <stdlib.h>

struct Numbers {
  struct promise_type {
    long value;
    Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(long next) { value = next; return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

__attribute__((noinline)) Numbers collatz(long n) {
  while (n != 1) co_yield n = n % 2 ? n * 3 + 1 : n / 2;
}

static long first = [] {
  long sum = 0;
  for (int i = 0; i < 300; i++) sum += rand() % 2;
  return sum % 2 + 3;
}();

int main() {
  long sum = 0;
  for (long n = first; n < 60; n++) {
    auto handle = collatz(n).handle;
    for (handle.resume(); !handle.done(); handle.resume()) sum += handle.promise().value;
    handle.destroy();
  }
  printf("%ld\n", sum);
}
