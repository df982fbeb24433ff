//! A check leaves alone the registers of the code around it.

use crate::project::{Project, RELEASES};

/// A loop with more values than there are registers, around one that is checked on the way in.
const CROWDED: &str = "
    typedef double Wide __attribute__((vector_size(32)));
    volatile long rounds = 1000000, length = 200;
    unsigned long cells[200];
    int printf(const char *, ...);
    int main(void) {
      unsigned long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, j = 9, k = 10, l = 11;
      long double x = 1;
      Wide v = {1, 2, 3, 4};
      for (long i = 0; i < rounds; i++) {
        a += b ^ i, b += c >> 1, c ^= d + 1, d += e * 3, e ^= f, f += g >> 2;
        g += h, h ^= j << 1, j += k, k ^= l, l += a, x += 0.25L, v += v[0] > 0;
        if (a % 256 == 0) for (long n = length, z = 0; z < n; z++) cells[z] += a;
      }
      printf(\"%lu %Lf %f\", a + b + c + d + e + f + g + h + j + k + l + cells[7], x, v[1] + v[3]);
    }";

#[test]
#[ignore = "needs clang-19, clang-22 and their lld"]
fn values_survive_a_check_after_link_time_optimisation() {
    let project = Project::new();
    project.write("crowded.c", CROWDED);
    let expected = project.run("clang-22 -O2 crowded.c -o program; ./program");
    for release in RELEASES {
        for lto in ["-flto", "-flto=thin"] {
            let clang = format!("clang-{release} -O2 {lto} -fuse-ld=lld-{release} crowded.c");
            let output = project.run(&format!("pgokit cc -- {clang} -o program; ./program"));
            assert_eq!(output, expected, "{clang}");
        }
    }
}

/// Few processors could run this code, so it is only read.
#[test]
#[ignore = "needs clang-19 and clang-22"]
fn no_helper_touches_the_registers_of_avx_512() {
    let project = Project::new();
    project.write("crowded.c", CROWDED);
    for release in RELEASES {
        let helpers = project.run(&format!(
            "pgokit cc -- clang-{release} --target=x86_64-linux-gnu -march=skylake-avx512 -O2 \
               -S crowded.c -o - | sed -n '/^pgokit[.a-z]*:.*@/,/cfi_endproc/p'"
        ));
        assert!(helpers.contains("pgokit.pass.due:"), "{helpers}");
        for word in ["vzeroupper", "%xmm", "%ymm", "%zmm", "%k"] {
            assert!(!helpers.contains(word), "{word}: {helpers}");
        }
    }
}
