//! The page of `--report`.

use serde_json::Value;

use crate::packed;
use crate::project::Project;

/// Line 6 is vectorised, line 7 cannot be, and line 8 makes three calls.
const MAIN: &str = "int other(int), prebuilt(int), a[512], b[512];
__attribute__((noinline)) static int step(int x) { if (x % 5) a[0] = x; else b[0] /= x + 1; return x; }
volatile int sink, rounds = 2000;
int main(void) {
  for (int r = 0; r < rounds; r++) {
    for (int i = 0; i < 512; i++) a[i] += b[i] + r;
    for (int i = 1; i < 512; i++) b[i] = b[i - 1] * 7 + a[i];
    for (int i = 0; i < 100; i++) sink = step(i + r) + other(sink) + prebuilt(i);
  }
}
";
const PREBUILT: &str =
    "int prebuilt(int x) { for (volatile int i = 0; i < 2000; i++); return x; }\n";
const BUILD: &str = "--build '$CC -O2 -c a.c b.c && $CC -O2 a.o b.o libpre.a -o app' --bin app";

fn project() -> Project {
    let project = Project::new("c");
    project.write("a.c", MAIN);
    project.write("b.c", "int other(int x) { return x % 7; }\n");
    project.write("pre.c", PREBUILT);
    project.output_of("$CC -O1 -c pre.c && ar rc libpre.a pre.o && rm pre.o");
    project
}

/// The first view of `page.html`.
struct Account(Value);

impl Account {
    #[track_caller]
    fn of(project: &Project, compiler: &str, flags: &str) -> Self {
        project.output_of(&format!("CC={compiler} \"$0\" optimize {flags} --report page.html"));
        Self(packed::blocks(&project.read("page.html"), "index")[0]["views"][0].clone())
    }

    #[track_caller]
    fn part(&self, title: &str) -> &Value {
        let mut sections = self.0["sections"].as_array().unwrap().iter();
        sections.find(|it| it["title"] == title).unwrap_or_else(|| panic!("{title}: {}", self.0))
    }

    /// Each row as its cells' texts, joined by bars.
    #[track_caller]
    fn rows(&self, title: &str) -> Vec<String> {
        let text = |cell: &Value| {
            let cell = cell.get("text").unwrap_or(cell);
            cell.as_str().map_or_else(|| cell.to_string(), String::from)
        };
        let row = |row: &Value| Vec::from_iter(row.as_array().unwrap().iter().map(text)).join("|");
        self.part(title)["rows"].as_array().unwrap().iter().map(row).collect()
    }

    #[track_caller]
    fn remarks(&self) -> Vec<String> {
        self.rows("What the compiler did not do")
    }

    fn findings(&self) -> String {
        self.part("What limits the gain")["paragraphs"].to_string()
    }
}

fn has(rows: &[String], text: &str) -> bool {
    rows.iter().any(|row| row.contains(text))
}

#[test]
#[ignore = "needs clang 22, GCC, lld and perf"]
fn remarks_come_by_heat_and_code_without_counters_is_found() {
    for compiler in ["clang-22", "gcc-12"] {
        let project = project();
        let account = Account::of(&project, compiler, &format!("{BUILD} --train {{bin}}"));
        let remarks = account.remarks();
        assert!(remarks[0].contains("|a.c:7|not vectorised|null|"), "{remarks:?}");
        assert!(remarks[0].contains("dependen"), "{remarks:?}");
        let count: f64 = remarks[0].split('|').next().unwrap().parse().unwrap();
        assert!((count / (2000.0 * 511.0) - 1.0).abs() < 0.01, "{remarks:?}");
        assert!(has(&remarks, "a.c:8|not inlined|step|"), "{remarks:?}");
        assert!(has(&remarks, "a.c:8|not inlined|other|"), "{remarks:?}");
        assert!(!has(&remarks, "a.c:6"), "{remarks:?}");

        let unreached = account.rows("Hot code that the profile did not reach");
        assert!(unreached[0].ends_with("|prebuilt|app|No counters"), "{unreached:?}");
        let findings = account.findings();
        assert!(findings.contains("`prebuilt`") && findings.contains("--lto"), "{findings}");
        assert!(has(&account.rows("Steps"), "building the PGO program"));

        // The report has changed neither the program nor the tree.
        let reported = project.read("app");
        project.output_of(&format!("CC={compiler} \"$0\" optimize {BUILD} --phase use"));
        assert!(project.read("app") == reported, "{compiler}");

        let account = Account::of(&project, compiler, &format!("{BUILD} --phase use --lto thin"));
        let remarks = account.remarks();
        assert!(has(&remarks, "|step|") && has(&remarks, "a.c:7|not vectorised"), "{remarks:?}");
        assert!(!has(&remarks, "|other|") && !account.findings().contains("--lto"), "{remarks:?}");
        assert_eq!(project.output_of("find . -name '*opt*'"), "./.pgokit/pgokit-optimize.lock\n");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn counts_that_are_inferred_or_lost_are_named() {
    let project = project();
    project.write("pre.c", "int prebuilt(int x) { return x; }\n");
    let build = "--build '$CC -O2 a.c b.c pre.c -o app' --bin app";
    project.summary(&format!("{build} --phase instrument,train,merge --train {{bin}} -o stored"));
    project.write(
        "a.c",
        MAIN.replace("return x;", "if (x < 0) __builtin_trap(); return x;")
            .replace("other(sink) + ", ""),
    );
    project.write("b.c", "");
    let account = Account::of(&project, "clang-22", &format!("{build} --use stored"));
    let rows = account.rows("Counts that were not exact");
    assert!(has(&rows, "|step|inferred") && has(&rows, "|other|lost"), "{rows:?}");
    assert!(account.findings().contains("`other`"), "{}", account.findings());
    assert!(has(&account.remarks(), "not inlined|step"));
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn a_cargo_build_has_remarks_and_the_same_program() {
    let project = Project::new("c");
    project.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n");
    project.output_of("mkdir src");
    project.write(
        "src/main.rs",
        "#[inline(never)]\nfn step(x: u64) -> u64 { x * 3 + 1 }\nfn main() {\n    \
         for i in 0..5000 { std::hint::black_box(step(std::hint::black_box(i))); }\n}\n",
    );
    let account = Account::of(&project, "clang-22", "--train {bin} -o reported");
    assert!(
        has(&account.remarks(), "|src/main.rs:4|not inlined|app::step"),
        "{:?}",
        account.remarks()
    );
    project.summary("--phase use -o unreported");
    assert!(project.read("reported") == project.read("unreported"));
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn remarks_on_rust_are_those_that_stood_after_lto() {
    let project = Project::new("c");
    let manifest = "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n";
    project.write("Cargo.toml", manifest);
    project.output_of("mkdir src");
    // A generic function is in a codegen unit apart from its callers.
    project.write(
        "src/main.rs",
        "use std::hint::black_box;
        #[inline(never)]
        fn chain(v: &mut [u64]) { for i in 1..v.len() { v[i] = v[i - 1] / 7 + v[i]; } }
        fn main() {
            for n in 0..500 {
                let mut v: Vec<u64> = black_box(&[n; 99]).iter().zip(0..).map(|(a, b)| a + b).collect();
                chain(&mut v);
                black_box(v);
            }
        }",
    );
    let remarks = Account::of(&project, "clang-22", "--train {bin} -o app").remarks();
    let is_chain = |row: &String| row.contains("|app::chain|") && row.contains("|not vectorised|");
    assert!(remarks.iter().any(is_chain), "{remarks:?}");
    let symbols = project.output_of("nm -C app");
    let callees = remarks.iter().filter_map(|row| row.split("|not inlined|").nth(1));
    for callee in callees.filter_map(|rest| rest.split('|').next()) {
        assert!(symbols.contains(callee), "{callee} was inlined: {remarks:?}");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn a_remark_leads_to_a_static_function_and_to_a_line_without_code() {
    let project = project();
    project.write(
        "a.c",
        "volatile int sink;\n__attribute__((noinline)) static void step(void) { sink = 1; }\n\
         int main(void) {\n  int i = 0;\n  do {\n    step();\n  } while (++i < 900);\n}\n",
    );
    let flags = "--build '$CC -O2 a.c -o app' --bin app --train {bin} --no-check";
    let account = Account::of(&project, "clang-22", flags);
    let rows = account.part("What the compiler did not do")["rows"].as_array().unwrap();
    let labels = rows.iter().flat_map(|row| row.as_array().unwrap()).filter(|it| it.is_object());
    assert!(labels.clone().all(|label| label["link"].is_number()), "{rows:?}");
    assert!(["step", "a.c:5"].iter().all(|text| labels.clone().any(|it| it["text"] == *text)));
}

#[test]
#[ignore = "needs clang 22 and perf"]
fn a_build_from_samples_has_remarks() {
    let project = project();
    project.write("a.c", MAIN.replace("2000", "100000").replace(" + prebuilt(i)", ""));
    let flags = format!("{BUILD} --sampling perf --train {{bin}} --no-check");
    let account = Account::of(&project, "clang-22", &flags);
    assert!(has(&account.remarks(), "a.c:7|not vectorised"), "{:?}", account.remarks());
    let time = account.part("Where the result spends its time").to_string();
    assert!(time.contains("give --bench"), "{time}");
}

fn shows_source(project: &Project, text: &str) -> bool {
    packed::blocks(&project.read("page.html"), "file")
        .iter()
        .any(|it| it.to_string().contains(text))
}

#[test]
#[ignore = "needs clang 22 and perf"]
fn a_recording_from_elsewhere_has_its_source_though_the_build_replaces_its_program() {
    let project = project();
    project.write("a.c", MAIN.replace("2000", "50000").replace(" + prebuilt(i)", ""));
    project.output_of(
        "$CC -O2 -g -fdebug-info-for-profiling a.c b.c -Wl,--build-id -o app && \
         objcopy --only-keep-debug app app.debug && objcopy -g --add-gnu-debuglink=app.debug app && \
         perf record -q -N -e cpu-clock:u -F 20000 -o perf.data ./app",
    );
    Account::of(&project, "clang-22", &format!("{BUILD} --use perf.data app"));
    assert!(shows_source(&project, "b[i - 1] * 7"));
}

#[test]
#[ignore = "needs Cargo and perf"]
fn rust_from_samples_has_remarks_on_what_ran() {
    let project = Project::new("c");
    project.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n");
    project.write(
        "src/main.rs",
        "#[inline(never)]
        fn chain(v: &mut [u64], n: usize) {
            for i in 1..n { v[i] = v[i - 1] / 7 + v[i]; }
        }
        fn main() {
            let mut v = [7; 30];
            for _ in 0..1000000 { chain(std::hint::black_box(&mut v), std::hint::black_box(30)); }
        }",
    );
    let flags = "--sampling perf --train {bin} --no-check -o app";
    let remarks = Account::of(&project, "clang-22 RUSTC_BOOTSTRAP=1", flags).remarks();
    assert!(has(&remarks, "|src/main.rs:7|not inlined|app::chain"), "{remarks:?}");
    let is_chain = |row: &String| row.contains("|app::chain|") && row.contains("|not vectorised|");
    assert!(remarks.iter().any(is_chain) && !has(&remarks, "panic"), "{remarks:?}");
}

#[test]
#[ignore = "needs clang 22 and lld"]
fn after_a_search_the_page_is_of_the_winner() {
    let project = crate::tune::rigged();
    let flags = "--tune --no-bolt --bench '{bin} x' --bench-runs 3 -o tuned";
    let account = Account::of(&project, "clang-22", flags);
    assert!(has(&account.rows("What the search tried"), "ThinLTO"));
    assert!(has(&account.rows("Programs"), "tuned|"));
    assert!(account.findings().contains("The tuned program is"), "{}", account.findings());
    assert!(!account.findings().contains("--tune") && !account.findings().contains("--lto"));
    assert!(has(&account.remarks(), "not inlined|printf") && shows_source(&project, "usleep"));
    assert!(project.read("app") == project.read("tuned"));
}

#[test]
fn the_page_replaces_nothing_else_of_the_run() {
    let project = Project::new("c");
    let refused = |flags: &str, cause| {
        project
            .optimize(&format!("--build make --bin app --train {{bin}} {flags}"))
            .fails(&[cause]);
    };
    refused("--report ./app", "replace the result");
    refused("--report out -o out", "replace the result");
    refused("--report .", "it is a folder");
    refused("--report -", "for the summary");
}
