// A coroutine that starts on one thread and goes on in another, which has other thread-locals.
#include "work.h"
#include <coroutine>
#include <pthread.h>

struct Generator {
  struct promise_type {
    uint32_t value;
    Generator get_return_object() { return {Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(uint32_t yielded) {
      value = yielded;
      return {};
    }
    void return_void() {}
    void unhandled_exception() {}
  };
  using Handle = std::coroutine_handle<promise_type>;
  Handle handle;
  ~Generator() { handle.destroy(); }
  uint32_t take() {
    handle.resume();
    return handle.promise().value;
  }
};

NOINLINE Generator numbers(uint32_t x) {
  for (;;) {
    x = next(x);
    if (x % 3)
      co_yield x;
  }
}

NOINLINE Generator sums(uint32_t seed) {
  Generator source = numbers(seed);
  for (uint32_t sum = 0;;)
    co_yield sum = mix(sum, source.take());
}

static void *drain(void *generator) {
  uint32_t sum = 0;
  for (int i = 0; i < ROUNDS / 4; i++)
    sum ^= static_cast<Generator *>(generator)->take();
  printf("%u\n", sum);
  return nullptr;
}

int main() {
  Generator generator = sums(1);
  pthread_t thread;
  pthread_create(&thread, nullptr, drain, &generator);
  pthread_join(thread, nullptr);
  drain(&generator);
}
