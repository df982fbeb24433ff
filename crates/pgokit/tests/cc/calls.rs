//! Calls that pass a weight, and so need no check.

use crate::project::{Project, RELEASES};

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn an_uncounted_call_of_a_small_function_costs_nothing() {
    let project = Project::new();
    for release in RELEASES {
        let ir = project.run(&format!(
            "sed 's/^NOINLINE/static &/' hello.c >local.c
             pgokit cc -- clang-{release} -O2 -S -emit-llvm local.c -o - |
             sed -n '/^define.*@step(/,/^}}/p'"
        ));
        assert!(
            ir.contains("ret i32") && !ir.contains("@pgokit") && !ir.contains("@__prof"),
            "{ir}"
        );
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_program_can_still_replace_a_function_of_a_library() {
    let project = Project::new();
    project.write(
        "library.c",
        "__attribute__((noinline)) int hook(volatile int *x) { return *x & 1; }
         int total(void) { int sum = 0; for (volatile int i = 0; i < 900000; i++) sum += hook(&i); return sum; }",
    );
    project.write(
        "main.c",
        "int total(void); int hook(volatile int *x) { return 2; } int main(void) { return total() != 1800000; }",
    );
    project.run(
        "pgokit cc -- clang-22 -O2 -fPIC -shared library.c -o library.so
         clang-22 main.c ./library.so -o program; ./program",
    );
}

#[test]
#[ignore = "needs clang-22 and its lld"]
fn the_linker_can_still_wrap_a_function_within_its_own_file() {
    let project = Project::new();
    project.write(
        "wrap.c",
        "__attribute__((noinline)) int hook(volatile int *x) { return *x & 1; }
         int __wrap_hook(volatile int *x) { return 2; }
         int main(void) { int sum = 0; for (volatile int i = 0; i < 900000; i++) sum += hook(&i); return sum != 1800000; }",
    );
    for launcher in ["", "pgokit cc --"] {
        project.run(&format!(
            "{launcher} clang-22 -O2 -fuse-ld=lld -Wl,--wrap=hook wrap.c -o program; ./program"
        ));
    }
}

/// The linker keeps one copy of a template, of its two halves and of its floor.
#[test]
#[ignore = "needs clang-22 and its lld"]
fn units_with_different_flags_share_a_template() {
    let project = Project::new();
    project.write(
        "unit.cpp",
        r#"#include "work.h"
           struct Large { uint32_t words[9]; };
           template <int N> NOINLINE uint32_t step(uint32_t sum, uint32_t x) { return mix(sum, x + N); }
           template <int N> NOINLINE uint32_t halve(uint32_t x) { while (x % N == 0 && x) x = step<N>(0, x) / N; return x; }
           NOINLINE static Large spread(uint32_t x) { return x & 1 ? Large{{x}} : Large{{0, x}}; }
           uint32_t UNIT(uint32_t x) {
             uint32_t sum = 0;
             for (int i = 0; i < ROUNDS; i++) x = next(x), sum = step<3>(sum, halve<3>(x)) + spread(x).words[1];
             return sum;
           }"#,
    );
    project.write(
        "main.cpp",
        r#"#include <cstdio>
           unsigned a(unsigned), b(unsigned), c(unsigned);
           int main() { printf("%u\n", a(1) + b(2) + c(3)); }"#,
    );
    let build = |compiler: &str| {
        project.run(&format!(
            "{compiler} -O2 -g -DUNIT=a -c unit.cpp -o a.o; {compiler} -O2 -fno-unroll-loops -DUNIT=b -c unit.cpp -o b.o
             {compiler} -O3 -ffunction-sections -DUNIT=c -c unit.cpp -o c.o
             llvm-dwarfdump-22 --verify a.o >/dev/null
             {compiler} -O2 main.cpp -c
             {compiler} c.o b.o a.o main.o -fuse-ld=lld-22 -Wl,--gc-sections -o program
             {compiler} main.o a.o b.o c.o -o program"
        ));
        project.train("./program")
    };
    let (expected, full) = build("clang++-22 -fprofile-generate");
    let (output, sampled) = build("pgokit cc -- clang++-22");
    assert_eq!(output, expected);
    assert!(sampled != full && sampled.overlap(&full) > 0.99, "{sampled:?} for {full:?}");
    assert!((0.98..1.02).contains(&(sampled.total() / full.total())), "{sampled:?} for {full:?}");
}

/// A function that aligns its stack cannot jump to a copy of itself.
#[test]
#[ignore = "needs clang-22"]
fn a_counted_call_has_no_extra_frame() {
    let project = Project::new();
    project.write(
        "frames.c",
        "#include <execinfo.h>
         volatile int sink;
         __attribute__((noinline)) int depth(void) { void *frames[32]; return backtrace(frames, 32); }
         int plain(int k) { if (k & 1) sink++; return depth() + (sink < 0); }
         int aligned(int k) { _Alignas(64) volatile char zero = 0; if (k & 1) sink++; return depth() + zero; }
         __attribute__((force_align_arg_pointer)) int forced(int k) { if (k & 1) sink++; return depth() + (sink < 0); }
         int (*volatile functions[])(int) = {plain, aligned, forced};
         int main(void) {
           for (int k = 0; k < 3000; k++) if (functions[k % 3](k) != depth() + 1) return 1;
         }",
    );
    project.run("pgokit cc -- clang-22 -O2 frames.c -o program; ./program");
}

#[test]
#[ignore = "needs clang-22 and its lld"]
fn tail_calls_stay_off_under_lto() {
    let project = Project::new();
    project.write(
        "frames.c",
        "#include <execinfo.h>
         volatile int sink;
         __attribute__((noinline)) int depth(void) { void *frames[32]; return backtrace(frames, 32); }
         int last(int k) { if (k & 1) sink++; return depth(); }
         int (*volatile function)(int) = last;
         int main(void) { for (int k = 0; k < 3000; k++) if (function(k) != depth() + 1) return 1; }",
    );
    project.run(
        "pgokit cc -- clang-22 -O2 -fno-optimize-sibling-calls -flto -fuse-ld=lld-22 frames.c -o program
         ./program",
    );
}

/// The linker discards the second unit's coverage arrays with its copies of the inline functions.
#[test]
#[ignore = "needs clang-22 and its lld"]
fn code_stays_with_the_local_data_of_its_group() {
    let project = Project::new();
    let shared = "extern volatile int sink;
         __attribute__((noinline)) inline int kept(int k) { if (k & 1) sink = k; return k; }
         #define BIT(n) if (k >> n & 1) sink = n;
         inline int small(int k) { BIT(0) BIT(1) BIT(2) BIT(3) BIT(4) BIT(5) BIT(6) BIT(7) return k; }\n";
    project.write("first.cpp", &format!("{shared} int (*functions[])(int) = {{kept, small}};"));
    project.write(
        "second.cpp",
        &format!(
            "{shared} volatile int sink; int main(int n, char **) {{ return kept(n) - small(n); }}"
        ),
    );
    for sampling in ["adaptive", "burst"] {
        project.run(&format!(
            "pgokit cc --sampling {sampling} -- clang++-22 -O2 -fsanitize-coverage=trace-pc-guard \
               -fuse-ld=lld-22 first.cpp second.cpp -o program
             ./program"
        ));
    }
}

#[test]
#[ignore = "needs clang-19, clang-22 and the C++ library's headers"]
fn a_coroutine_stays_off_the_heap() {
    let project = Project::new();
    project.write(
        "squares.cpp",
        "#include <coroutine>
         int allocations;
         struct Squares {
           struct promise_type {
             int value;
             Squares get_return_object() { return {decltype(handle)::from_promise(*this)}; }
             std::suspend_always initial_suspend() { return {}; }
             std::suspend_always final_suspend() noexcept { return {}; }
             std::suspend_always yield_value(int next) { value = next; return {}; }
             void return_void() {}
             void unhandled_exception() { throw; }
             static void *operator new(unsigned long size) { return allocations++, __builtin_malloc(size); }
             static void operator delete(void *frame) { __builtin_free(frame); }
           };
           std::coroutine_handle<promise_type> handle;
           ~Squares() { handle.destroy(); }
         };
         static Squares squares(int n) {
           for (int i = 0; i < n; i++) { if (i == 99) throw 1; co_yield i * i; }
         }
         int main(int count, char **) {
           int sum = 0;
           Squares all = squares(count + 3);
           while (all.handle.resume(), !all.handle.done()) sum += all.handle.promise().value;
           return sum != 14 || allocations;
         }",
    );
    for release in RELEASES {
        project.run(&format!(
            "pgokit cc -- clang++-{release} -std=c++20 -O2 squares.cpp -o program; ./program"
        ));
    }
}
