//! Calls that pass a weight, and so need no check.

use crate::project::{Project, RELEASES};

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn an_uncounted_call_of_a_small_function_costs_nothing() {
    let project = Project::new();
    for release in RELEASES {
        let ir = project.run(&format!(
            "pgokit cc -- clang-{release} -O2 -S -emit-llvm hello.c -o - |
             sed -n '/^define.*@step.uncounted/,/^}}/p'"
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
