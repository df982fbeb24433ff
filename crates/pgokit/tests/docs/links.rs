//! Every relative link in the Markdown files leads to a file, and to a heading that it has.

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::{files, read, root};

fn pages(folder: &str) -> Vec<PathBuf> {
    files(folder).into_iter().filter(|path| path.extension() == Some("md".as_ref())).collect()
}

/// The destinations of a page's links and images.
fn links(text: &str) -> Vec<String> {
    let links = Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    links.map(|link| link.into_string()).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(text: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(words) | Event::Code(words) => heading.push_str(&words),
            Event::End(TagEnd::Heading(_)) => {
                let mut name = heading.to_lowercase().replace(' ', "-");
                name.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
                let numbered = (1..).map(|number| format!("{name}-{number}"));
                let mut choices = [name.clone()].into_iter().chain(numbered);
                anchors.push(choices.find(|choice| !anchors.contains(choice)).unwrap());
            }
            _ => {}
        }
    }
    anchors
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&read(target)).iter().any(|it| it == anchor))
}

#[test]
fn every_relative_link_resolves() {
    let mut broken = Vec::new();
    for page in pages("") {
        for link in links(&read(&page)) {
            if !link.contains("://") && !resolves(&page, &link) {
                broken.push(format!("{}: {link}", page.strip_prefix(root()).unwrap().display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let page = root().join("docs/commands.md");
    assert!(resolves(&page, "#types-show") && resolves(&page, "../README.md#pgokit"));
    assert!(!resolves(&page, "#types-hide") && !resolves(&page, "README.md"));
    assert_eq!(anchors("# It's `--so`\n```\n# code\n```\n## A\n## A"), ["its---so", "a", "a-1"]);
}

#[test]
fn the_readme_leads_to_every_page_of_the_manual() {
    let links = links(&read("README.md"));
    for page in pages("docs") {
        let link = format!("docs/{}", page.file_name().unwrap().display());
        assert!(links.contains(&link), "add {link} to the table in README.md");
    }
}
