//! Unpacks the data in a report's page.

use std::io::Read;

use base64::Engine;
use serde_json::Value;

/// The content of each block of this class.
pub(crate) fn blocks(page: &[u8], class: &str) -> Vec<Value> {
    let start = format!("<script type=\"text/plain\" class=\"{class}\">");
    let page = str::from_utf8(page).expect("a page is UTF-8");
    page.split(&start).skip(1).filter_map(|rest| rest.split('<').next()).map(unpack).collect()
}

fn unpack(text: &str) -> Value {
    let packed = base64::engine::general_purpose::STANDARD.decode(text).expect("it is Base64");
    let mut json = Vec::new();
    flate2::read::ZlibDecoder::new(&packed[..]).read_to_end(&mut json).expect("it is deflated");
    serde_json::from_slice(&json).expect("it is JSON")
}
