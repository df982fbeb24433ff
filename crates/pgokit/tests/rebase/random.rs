//! Random C programs are edited at random, and the repair is compared with training again.

use std::fmt::Write;

use fastrand::Rng;

use crate::project::Project;

const FUNCTIONS: usize = 24;

/// A condition depends only on the function's argument, so an edit changes no other's odds.
#[derive(Clone)]
enum Statement {
    Work(u32),
    Select(Condition),
    Call(usize),
    If(Condition, [Vec<Self>; 2]),
    Loop(u32, Vec<Self>),
    Switch(u32, Vec<Vec<Self>>),
    /// A check that never fails.
    Check(u32),
}

/// A salt, and the percentage of arguments for which it holds.
#[derive(Clone, Copy)]
struct Condition(u32, u32);

#[derive(Clone)]
struct Function {
    name: String,
    is_kept_out_of_line: bool,
    body: Vec<Statement>,
}

fn condition(random: &mut Rng) -> Condition {
    Condition(random.u32(..) | 1, [2, 10, 30, 70, 90, 98][random.usize(..6)])
}

/// Function number `owner` calls only earlier ones.
fn statements(random: &mut Rng, owner: usize, depth: u32) -> Vec<Statement> {
    let count = random.u32(1..=depth + 1);
    let statement = |random: &mut Rng| {
        let inner = |random: &mut Rng| statements(random, owner, depth - 1);
        match random.u32(..if depth == 0 { 4 } else { 9 }) {
            0 if owner > 0 => Statement::Call(random.usize(..owner.min(FUNCTIONS / 3))),
            1 => Statement::Select(condition(random)),
            0..4 => Statement::Work(random.u32(..)),
            4..7 => Statement::If(condition(random), [inner(random), inner(random)]),
            7 => Statement::Loop(random.u32(2..6), inner(random)),
            _ => Statement::Switch(random.u32(..) | 1, (0..3).map(|_| inner(random)).collect()),
        }
    };
    (0..count).map(|_| statement(random)).collect()
}

fn edit(random: &mut Rng, body: &mut Vec<Statement>) {
    let (at, length) = (random.usize(..body.len()), body.len());
    match (&mut body[at], random.u32(..10)) {
        (Statement::If(_, arms), 0..4) => edit_one(random, arms),
        (Statement::Switch(_, arms), 0..4) => edit_one(random, arms),
        (Statement::Loop(_, inner), 0..4) => edit(random, inner),
        (Statement::Work(constant), 0..4) => *constant = random.u32(..),
        (_, 4) if length > 1 => drop(body.remove(at)),
        (_, 5 | 6) if at > 0 => body.swap(at - 1, at),
        (_, 7) => body.insert(at, Statement::Check(random.u32(1..))),
        _ => {
            let arms = [statements(random, 0, 0), Vec::new()];
            body.insert(at, Statement::If(condition(random), arms));
        }
    }
}

fn edit_one(random: &mut Rng, arms: &mut [Vec<Statement>]) {
    let arm = &mut arms[random.usize(..arms.len())];
    if !arm.is_empty() {
        edit(random, arm);
    }
}

fn print(body: &[Statement], functions: &[Function]) -> String {
    let test = |Condition(salt, odds)| format!("(x * {salt}u >> 12) % 100 < {odds}");
    let block = |body: &[Statement]| format!("{{\n{}}}\n", print(body, functions));
    let statement = |statement: &Statement| match *statement {
        Statement::Work(constant) => {
            format!(
                "sink = (sink {} {constant}u) + x;\n",
                ["*", "^", "/", "|"][constant as usize % 4]
            )
        }
        Statement::Select(condition) => format!("sink = {} ? 17 : 400;\n", test(condition)),
        Statement::Call(callee) => format!("{}(x * 2654435761u + 1);\n", functions[callee].name),
        Statement::If(condition, [ref yes, ref no]) => {
            format!("if ({}) {} else {}", test(condition), block(yes), block(no))
        }
        Statement::Loop(most, ref body) => {
            format!("for (int i = x % {most}; i >= 0; i--) {}", block(body))
        }
        Statement::Switch(salt, ref arms) => {
            let cases =
                arms.iter().zip(0..).map(|(arm, at)| format!("case {at}: {} break;\n", block(arm)));
            format!("switch ((x * {salt}u >> 9) % 5) {{\n{}}}\n", String::from_iter(cases))
        }
        Statement::Check(constant) => format!("if (never == {constant}u) __builtin_trap();\n"),
    };
    body.iter().map(statement).collect()
}

fn source(functions: &[Function]) -> String {
    let mut text = String::from("volatile unsigned sink, never;\n");
    for Function { name, is_kept_out_of_line, body } in functions {
        let attribute = if *is_kept_out_of_line { "noinline" } else { "always_inline" };
        let body = print(body, functions);
        writeln!(text, "__attribute__(({attribute})) static void {name}(unsigned x) {{\n{body}}}")
            .unwrap();
    }
    let calls =
        String::from_iter(functions[FUNCTIONS / 3..].iter().map(|it| format!("{}(x);\n", it.name)));
    text + &format!("int main(void) {{ for (unsigned x = 0; x < 2000; x++) {{\n{calls}}} }}\n")
}

#[test]
#[ignore = "needs clang-22"]
fn the_repair_of_random_edits_is_near_a_fresh_training() {
    let seeds = std::env::var("PGOKIT_TEST_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let mut functions = Vec::from_iter((0..FUNCTIONS).map(|index| Function {
            name: format!("f{index}"),
            is_kept_out_of_line: index >= FUNCTIONS / 3 || random.bool(),
            body: statements(random, index, if index < FUNCTIONS / 3 { 1 } else { 3 }),
        }));
        let project = Project::new();
        project.train_c("old", "app.c", &source(&functions));

        for (index, function) in functions.iter_mut().enumerate() {
            // The callees are a few lines each, so two edits would replace one.
            let most = if index < FUNCTIONS / 3 { 1 } else { 2 };
            (0..random.u32(..=most)).for_each(|_| edit(random, &mut function.body));
            match random.u32(..6) {
                0 => function.name = format!("renamed{index}"),
                1 | 2 if index < FUNCTIONS / 3 => function.is_kept_out_of_line ^= true,
                _ => {}
            }
        }
        project.train_c("new", ["app.c", "moved.c"][seed as usize % 2], &source(&functions));
        project.rebase();
        let (before, after) =
            (project.overlap("old.profdata"), project.overlap("rebased.profdata"));
        println!("seed {seed}: {before:.3} before, {after:.3} after");
        assert!(after > before && after > 0.8, "seed {seed}");
    }
}
