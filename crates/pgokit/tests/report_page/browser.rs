//! Drives headless Chromium through its DevTools pipe, where each message is JSON and a zero byte.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Only there to end a test that would hang.
const PATIENCE: Duration = Duration::from_secs(60);

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    // The sandbox does not start as root, or in most containers.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

/// One tab. A test fails if its page logs anything, throws, opens a dialog or makes a request.
pub(crate) struct Browser {
    process: Child,
    messages: Receiver<Value>,
    last_id: u64,
    session: Option<Value>,
    /// The report's URL, without a fragment.
    url: String,
    _folder: tempfile::TempDir,
}

impl Browser {
    pub(crate) fn open(page: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Chromium reads descriptor 3 and writes descriptor 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null"#, "sh"])
            .args(FLAGS)
            .arg(format!("--user-data-dir={}", folder.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let pipe = BufReader::new(process.stdout.take().unwrap());
        thread::spawn(move || {
            let mut parsed = pipe.split(0).map_while(|it| serde_json::from_slice(&it.ok()?).ok());
            parsed.try_for_each(|message| sender.send(message))
        });
        let url = format!("file://{}", page.display());
        let mut browser =
            Self { process, messages, last_id: 0, session: None, url, _folder: folder };

        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        browser.resize(1280);
        browser.load("");
        browser
    }

    #[track_caller]
    pub(crate) fn call(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.exchange(method, params);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    #[track_caller]
    fn exchange(&mut self, method: &str, params: Value) -> Value {
        const ADVICE: &str = "Chromium does not answer; `cargo xtask test` installs it";
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        let request = format!("{request}\0");
        self.process.stdin.as_ref().unwrap().write_all(request.as_bytes()).expect(ADVICE);
        loop {
            let message = self.messages.recv_timeout(PATIENCE).expect(ADVICE);
            if message["id"] == self.last_id {
                return message;
            }
            match message["method"].as_str().unwrap_or_default() {
                "Runtime.exceptionThrown"
                | "Runtime.consoleAPICalled"
                | "Log.entryAdded"
                | "Page.javascriptDialogOpening" => panic!("the page complains: {message}"),
                "Network.requestWillBeSent" => {
                    let url = message["params"]["request"]["url"].as_str().unwrap();
                    assert!(url == self.url || url.starts_with("data:"), "the page asks for {url}");
                }
                _ => {}
            }
        }
    }

    /// Loads the page afresh, as someone does who was sent a link.
    #[track_caller]
    pub(crate) fn load(&mut self, fragment: &str) {
        self.visit(fragment);
        self.expect("!!document.querySelector('main > *')", true);
    }

    /// The same, without waiting for a view.
    #[track_caller]
    pub(crate) fn visit(&mut self, fragment: &str) {
        self.call("Page.navigate", json!({"url": "about:blank"}));
        self.expect("location.href", "about:blank");
        self.call("Page.navigate", json!({"url": format!("{}{fragment}", self.url)}));
    }

    pub(crate) fn resize(&mut self, width: u32) {
        let size = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    #[track_caller]
    pub(crate) fn evaluate(&mut self, script: &str) -> Value {
        let params = json!({"expression": script, "returnByValue": true});
        let mut result = self.call("Runtime.evaluate", params);
        assert!(result["exceptionDetails"].is_null(), "{script}: {result}");
        result["result"]["value"].take()
    }

    /// Waits until the page is at rest and `script` gives `expected`.
    #[track_caller]
    pub(crate) fn expect(&mut self, script: &str, expected: impl Into<Value>) {
        let script = format!("document.querySelector('[aria-busy]') ? 'busy' : {script}");
        self.wait_for(&script, expected);
    }

    #[track_caller]
    pub(crate) fn wait_for(&mut self, script: &str, expected: impl Into<Value>) {
        let (expected, start) = (expected.into(), Instant::now());
        loop {
            // This fails between one document and the next, which is a reason to wait too.
            let params = json!({"expression": script, "returnByValue": true});
            let reply = self.exchange("Runtime.evaluate", params);
            if reply["result"]["result"]["value"] == expected {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "{script}\nshould be {expected}\nand is {reply}");
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// The texts of the elements that match, with one space between the parts of each.
    #[track_caller]
    pub(crate) fn shows(&mut self, selector: &str, expected: &[&str]) {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = r".map(it => it.innerText.trim().replace(/\s*[\t\n]\s*/g, ' '))";
        self.expect(&(all + texts), expected);
    }

    #[track_caller]
    pub(crate) fn lists(&mut self, names: &[&str]) {
        self.shows("a.row", names);
    }

    #[track_caller]
    pub(crate) fn is_at(&mut self, fragment: &str) {
        self.expect("location.hash", fragment);
    }

    /// With the mouse, so that nothing may cover the element.
    #[track_caller]
    pub(crate) fn click(&mut self, selector: &str) {
        let element = format!("document.querySelector({})", json!(selector));
        self.expect(&format!("!!{element}"), true);
        let middle = self.evaluate(&format!(
            "{element}.scrollIntoView({{block: 'nearest', inline: 'nearest'}});
             (it => [it.x + it.width / 2, it.y + it.height / 2])({element}.getClientRects()[0])"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({
                "type": kind, "x": middle[0], "y": middle[1], "button": "left", "clickCount": 1,
            });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// `key` is a character, or a key's name.
    #[track_caller]
    pub(crate) fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            "ArrowUp" => (38, ""),
            "ArrowRight" => (39, ""),
            "ArrowDown" => (40, ""),
            character => (0, character),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Types at a steady pace, however slow the machine. A menu goes by the times on the keys: it
    /// starts afresh after a second, and ignores a key that seems older than the last.
    #[track_caller]
    pub(crate) fn type_steadily(&mut self, text: &str) {
        let mut seconds = self.evaluate("Date.now() / 1000").as_f64().unwrap();
        for key in text.chars() {
            seconds += 0.5;
            let event = json!({"type": "keyDown", "key": key, "text": key, "timestamp": seconds});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Types `text` in place of the last search.
    #[track_caller]
    pub(crate) fn search(&mut self, text: &str) {
        self.press("Escape");
        self.press("/");
        self.expect("document.activeElement.id", "search");
        for character in text.chars() {
            self.press(&character.to_string());
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends, and its children with it, when the pipe closes.
        drop(self.process.stdin.take());
        let start = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(20));
        }
        let _ = self.process.kill();
    }
}
