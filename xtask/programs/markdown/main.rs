//! Renders a Markdown file as HTML. Usage: markdown ROUNDS FILE

use pulldown_cmark::{Options, Parser, html};

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let text = std::fs::read_to_string(&arguments[2]).unwrap();
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_STRIKETHROUGH;
    let mut size = 0;
    for _ in 0..arguments[1].parse().unwrap() {
        let mut page = String::new();
        html::push_html(&mut page, Parser::new_ext(&text, options));
        size += page.len();
    }
    println!("{size}");
}
