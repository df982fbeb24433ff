//! Seeded random programs, whose control flow is stranger than any that people write.

use std::fmt::Write;

use crate::project::{Project, RELEASES};

const FUNCTIONS: u64 = 10;
const LABELS: u64 = 4;
const HUGE_CASES: u64 = 64;
const FLAGS: &str = "-w -fexceptions -mllvm -vp-counters-per-site=24 random.c";

/// `x` is a generator's state, `s` a checksum, and `fuel` bounds the backward jumps of one call.
const PRELUDE: &str = "
    #include <stdio.h>
    #include <string.h>
    typedef unsigned long word;
    static word x = 1, cells[512];
    static inline unsigned draw(unsigned n) {
      x = x * 6364136223846793005u + 1;
      return (x >> 33) % n;
    }
    static inline void mix(word *restrict to, const word *restrict from) { *to += *from ^ 5; }
    static void leave(word *unused) { cells[0]++; }
";

struct Generator {
    random: fastrand::Rng,
    /// The function being written. It calls only earlier ones, and never from within a loop.
    function: u64,
}

impl Generator {
    fn block(&mut self, depth: u32, in_loop: bool) -> String {
        let statements = (0..self.random.u32(1..=3)).map(|_| self.statement(depth, in_loop));
        format!("{{ {} }}", statements.collect::<Vec<_>>().join("\n"))
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> String {
        let (n, label) = (self.random.u64(2..9), self.random.u64(0..LABELS));
        let callee = self.random.u64(0..self.function.max(1));
        let may_call = self.function > 0 && !in_loop;
        let choice = self.random.u32(if depth == 0 { 0..10 } else { 0..20 });
        let mut inner = |in_loop| self.block(depth - 1, in_loop);
        match choice {
            0 => format!("if (!draw({n}) && fuel-- > 0) goto l{label};"),
            1 => format!("if (!draw({n}) && fuel-- > 0) goto *labels[draw({LABELS})];"),
            2 => format!("if (!draw({})) return s;", n * 8),
            3 if may_call => format!("if (!draw(3)) s += f{callee}(s);"),
            4 if may_call => format!("if (!draw(3)) s += functions[draw({})](s);", self.function),
            5 if in_loop => format!("if (!draw({n})) break;"),
            6 => format!("memmove(cells + {n}, cells, draw(70));"),
            7 => "{ unsigned a = draw(2); mix(cells + a, cells + 1 - a); s += *cells; }".into(),
            8 => format!(
                "for (unsigned i = 0, end = draw({}); i < end; i++) s += cells[i] & 1 ? cells[i]++ : 3;",
                n * 60
            ),
            10..=12 => format!("if (draw({n})) {} else {}", inner(in_loop), inner(in_loop)),
            13 | 14 => format!("while (draw({n})) {}", inner(true)),
            15 => format!("for (int i = 0; i < {n}; i++) {}", inner(true)),
            16 => format!("for (int i = draw({n}); i > 0; i--) {}", inner(true)),
            17 => format!(
                "switch (draw(5)) {{ case 0: {} case 1: {} break; case 3: {} }}",
                inner(in_loop),
                inner(in_loop),
                inner(in_loop)
            ),
            _ => format!("s = s * {n} + cells[draw(512)]++;"),
        }
    }
}

/// A loop of hundreds of blocks, with variables that few of its cases touch. The clean-up makes
/// its calls into invokes.
fn huge_function(generator: &mut Generator) -> String {
    generator.function = FUNCTIONS;
    let mut cases = String::new();
    for case in 0..HUGE_CASES {
        let [a, b, c] = [(); 3].map(|()| generator.random.char('a'..='f'));
        let touch = match generator.random.u32(0..8) {
            0 => format!("{a} = s;"),
            1 => format!("{{ word t = {a}; {a} = {b}; {b} = t + {c}; }}"),
            2 => format!("{{ word t = {a}; if (draw(2)) {a} = functions[0](s); s += t; }}"),
            3 => format!("while (draw(3)) {a} += {b};"),
            4 => format!("if ({a} & 1) continue; s ^= {a}++;"),
            _ => String::new(),
        };
        let label = if case < LABELS { format!("l{case}:") } else { String::new() };
        let end = if generator.random.u8(..4) == 0 { "" } else { "break;" };
        let _ = writeln!(cases, "case {case}: {label} {touch} {} {end}", generator.block(1, false));
    }
    format!(
        "word huge(word s) {{
           __attribute__((cleanup(leave))) word guard;
           int fuel = 3, left = 30;
           word a = 1, b = 2, c = 3, d = 4, e = 5, f = 6;
           while (left-- > 0) switch (draw({HUGE_CASES})) {{ {} }}
           return s + a + 3 * b + 5 * c + 7 * d + 9 * e + 11 * f;
         }}",
        cases.replace("goto *labels[draw(4)]", "goto l0")
    )
}

fn program(seed: u64) -> String {
    let mut generator = Generator { random: fastrand::Rng::with_seed(seed), function: 0 };
    let mut text = format!("{PRELUDE} word (*functions[{FUNCTIONS}])(word);\n");
    let mut main = String::new();
    for function in 0..FUNCTIONS {
        generator.function = function;
        let labels: String = (0..LABELS).map(|label| format!("&&l{label},")).collect();
        let body: String =
            (0..LABELS).map(|label| format!("l{label}: {}\n", generator.block(2, false))).collect();
        let table = if body.contains("labels[") {
            format!("static void *labels[] = {{{labels}}};")
        } else {
            String::new()
        };
        let _ = writeln!(
            text,
            "word f{function}(word s) {{ int fuel = 3; {table}\n{body} return s; }}"
        );
        let _ = write!(main, "functions[{function}] = f{function}; ");
    }
    text += &huge_function(&mut generator);
    text + &format!(
        "int main(void) {{
           word s = 0;
           {main}
           for (int i = 0; i < 200000; i++) s = functions[i % {FUNCTIONS}](s);
           for (int i = 0; i < 20000; i++) s = huge(s);
           printf(\"%lu\\n\", s);
         }}"
    )
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn random_control_flow_keeps_its_result_and_its_counts() {
    let project = Project::new();
    let settings = RELEASES.into_iter().cycle().zip(["-O2", "-O3", "-O1", "-Os", "-O0", "-O2"]);
    for (seed, (release, level)) in (1..).zip(settings) {
        project.write("random.c", &program(seed));
        let clang = format!("clang-{release} {level} {FLAGS} -o program");
        project.run(&format!("{clang} -fprofile-generate"));
        let (expected, full) = project.train("./program");
        project.run(&format!("pgokit cc -- {clang}"));
        let (output, sampled) = project.train("./program");

        let case = format!("seed {seed}, {clang}");
        assert_eq!(output, expected, "{case}");
        assert_eq!(sampled.shape(), full.shape(), "{case}");
        assert!(sampled != full, "{case}: nothing was sampled");
        let (scale, overlap) = (sampled.total() / full.total(), sampled.overlap(&full));
        assert!((0.98..1.02).contains(&scale), "{case}: the total is {scale} of that due");
        assert!(overlap > 0.98, "{case}: the overlap is {overlap}");
    }
    let ir = project.run(&format!("pgokit cc -- clang-22 -O2 {FLAGS} -S -emit-llvm -o -"));
    assert!(
        ir.contains("store volatile i64 %"),
        "no loop was large enough to keep variables in memory"
    );
}
