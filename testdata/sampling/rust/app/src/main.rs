use std::env;
use std::process::{exit, Command};

mod report {
    #[inline(never)]
    pub fn print(total: u64) {
        println!("{total} marked={}", cfg!(marked));
    }
}

fn main() {
    let words: Vec<_> = env::args().skip(1).collect();
    match words.first().map(String::as_str) {
        Some("echo") => {
            println!("{}", words[1..].join(" "));
            exit(7);
        }
        Some("spawn") => {
            let status = Command::new(&words[1]).args(&words[2..]).status().unwrap();
            exit(status.code().unwrap());
        }
        _ => report::print(engine::churn(macros::rounds!())),
    }
}
