fn main() {
    let words: Vec<_> = std::env::args().collect();
    let result = match words[1].as_str() {
        "threads" => behaviour::threads::threads(),
        "thread-local" => behaviour::threads::thread_local(),
        "panics" => behaviour::unwinding::panics(),
        "backtrace" => behaviour::unwinding::backtrace(),
        "async" => behaviour::futures::drive(),
        "assembly" => behaviour::machine::assembly(),
        "target-feature" => behaviour::machine::target_feature(),
        "constructor" => behaviour::foreign::constructor(),
        "c" => behaviour::foreign::c(),
        "dlopen" => behaviour::foreign::load(&words[2]),
        "server" => behaviour::serve(),
        other => panic!("no case is named {other}"),
    };
    println!("{result}");
}
