//! The page's own markup, style and code.
//!
//! The scripts are modules that import one another, so that each can be checked alone. The page has
//! them as one module without the imports, so their top-level names must all differ.

use std::io::{self, Write};

macro_rules! assets {
    ($($name:literal),* $(,)?) => { &[$(include_str!(concat!("../assets/", $name))),*] };
}

const MARKUP: &str = include_str!("../assets/page.html");

const STYLES: &[&str] = assets!["page.css", "charts.css", "source.css"];

/// Only the last runs anything as it loads.
const SCRIPTS: &[&str] = assets![
    "data.js",
    "format.js",
    "shorten.js",
    "dom.js",
    "route.js",
    "table.js",
    "profile.js",
    "columns.js",
    "query.js",
    "list.js",
    "curve.js",
    "treemap.js",
    "heatmap.js",
    "overview.js",
    "functions.js",
    "sections.js",
    "syntax.js",
    "hints.js",
    "listing.js",
    "minimap.js",
    "source.js",
    "lines.js",
    "flame.js",
    "function.js",
    "compare.js",
    "named.js",
    "keys.js",
    "main.js",
];

/// `blocks` are the elements that hold the data.
///
/// A page that is cut short must say so. Its markup comes first, with a message that stays until
/// the code runs. The code comes before the data, and looks for the element that follows them.
pub(crate) fn write_page(blocks: &str, out: &mut dyn Write) -> io::Result<()> {
    for line in MARKUP.lines() {
        match line {
            "<!-- style -->" => writeln!(out, "<style>\n{}</style>", STYLES.concat())?,
            "<!-- code -->" => {
                let code: String = SCRIPTS.iter().flat_map(|it| without_imports(it)).collect();
                writeln!(out, "<script type=\"module\">\n{code}</script>")?;
            }
            "<!-- data -->" => out.write_all(blocks.as_bytes())?,
            _ => writeln!(out, "{line}")?,
        }
    }
    Ok(())
}

/// The other lines. An import starts a line, and its semicolon ends one.
fn without_imports(script: &str) -> impl Iterator<Item = &str> {
    let mut is_in_import = false;
    script.split_inclusive('\n').filter(move |line| {
        let is_import = is_in_import || line.starts_with("import ");
        is_in_import = is_import && !line.trim_end().ends_with(';');
        !is_import
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_left_out_however_many_lines_they_take() {
        let script = "import { a } from \"a\";\nimport {\n  b,\n} from \"b\";\nimportant();\n";
        assert_eq!(String::from_iter(without_imports(script)), "important();\n");
    }

    #[test]
    fn no_asset_can_end_its_element() {
        for asset in STYLES.iter().chain(SCRIPTS) {
            assert!(!asset.contains("</") && !asset.contains("<!--"), "{asset}");
        }
    }
}
