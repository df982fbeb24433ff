use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use super::*;

const ID: &[u8] = &[0xab, 0xcd, 0x0f];
const FILE: &str = "\x7fELF and the rest";
const GZIPPED: &[u8] = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xab\x77\xf5\x71\x53\x48\xcc\x4b\
    \x51\x28\xc9\x48\x55\x28\x4a\x2d\x2e\x01\x00\xe5\x6b\xb6\x84\x11\x00\x00\x00";

/// Starts a server on loopback that answers one request. Joining it gives the request.
fn serve(reply: impl Into<Vec<u8>>) -> (String, JoinHandle<String>) {
    let reply = reply.into();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        stream.write_all(&reply).unwrap();
        if reply.is_empty() {
            // Stay silent until the client gives up.
            let _ = stream.read(&mut [0]);
        }
        request.join("\n")
    });
    (url, server)
}

fn reply(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

fn client(variables: &[(&str, &str)]) -> Client {
    let lookup = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|v| v.1.into());
    let mut client = Client::from_variables(lookup);
    // A proxy set in the real environment must not see the tests' requests.
    client.curl_arguments.extend(["--noproxy".into(), "*".into()]);
    client
}

fn client_for(urls: &str, cache: &Path) -> Client {
    client(&[("DEBUGINFOD_URLS", urls), ("DEBUGINFOD_CACHE_PATH", cache.to_str().unwrap())])
}

fn download(client: &Client) -> Result<PathBuf, Error> {
    let empty = tempfile::tempdir().unwrap();
    Search { directories: vec![empty.path().to_owned()], debuginfod: true }.find(ID, Some(client))
}

fn find(id: &[u8], directories: &[PathBuf]) -> Result<PathBuf, Error> {
    Search { directories: directories.to_vec(), debuginfod: false }.by_build_id(id)
}

#[test]
fn the_first_directory_with_the_file_wins() {
    let root = tempfile::tempdir().unwrap();
    let directories = ["a", "b", "c"].map(|name| root.path().join(name));
    for directory in &directories[1..] {
        fs::create_dir_all(directory.join(".build-id/ab")).unwrap();
        fs::write(directory.join(".build-id/ab/cd0f.debug"), FILE).unwrap();
    }
    let found = find(ID, &directories).unwrap();
    assert_eq!(found, directories[1].join(".build-id/ab/cd0f.debug"));

    let message = find(ID, &directories[..1]).unwrap_err().to_string();
    assert!(message.contains("build id abcd0f") && message.contains("cd0f.debug"), "{message}");
    assert!(find(ID, &[]).unwrap_err().to_string().contains(SYSTEM_DIRECTORY));
    assert!(matches!(find(&[], &directories), Err(Error::EmptyBuildId)));
}

#[test]
fn settings_come_from_the_variables() {
    let defaults = client(&[("HOME", "/h"), ("DEBUGINFOD_TIMEOUT", "soon")]);
    assert_eq!(defaults.cache.unwrap(), Path::new("/h/.cache/llvm-debuginfod/client"));
    assert_eq!((defaults.timeout_seconds, defaults.servers.len()), (90, 0));

    let set = client(&[("XDG_CACHE_HOME", "/x"), ("HOME", "/h"), ("DEBUGINFOD_TIMEOUT", " 5 ")]);
    assert_eq!(set.cache.unwrap(), Path::new("/x/llvm-debuginfod/client"));
    assert_eq!(set.timeout_seconds, 5);
    assert!(matches!(download(&client(&[])), Err(Error::NoCache)));
}

#[test]
fn missing_servers_and_missing_curl_are_named() {
    let cache = tempfile::tempdir().unwrap();
    let message = download(&client_for("", cache.path())).unwrap_err().to_string();
    assert!(message.contains("DEBUGINFOD_URLS is not set"), "{message}");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client =
        client_for(&format!("http://{}", listener.local_addr().unwrap()), cache.path());
    client.curl = cache.path().join("curl");
    assert!(matches!(download(&client), Err(Error::Curl(_))));
}

#[test]
#[ignore = "needs curl"]
fn downloads_from_a_later_server_and_then_uses_the_cache() {
    let root = tempfile::tempdir().unwrap();
    let (cache, headers) = (root.path().join("new/cache"), root.path().join("headers"));
    fs::write(&headers, "X-Team: compilers\n").unwrap();
    let (lacking, _) = serve(reply("404 Not Found", "no"));
    let (holding, _) = serve(reply("200 OK", FILE));
    let (redirecting, request) = serve(reply(&format!("302 Found\r\nLocation: {holding}/x"), ""));

    let path = download(&client(&[
        ("DEBUGINFOD_URLS", &format!("{lacking}  {redirecting}/base/")),
        ("DEBUGINFOD_CACHE_PATH", cache.to_str().unwrap()),
        ("DEBUGINFOD_HEADERS_FILE", headers.to_str().unwrap()),
    ]))
    .unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), FILE);
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 1);
    let request = request.join().unwrap();
    assert!(request.starts_with("GET /base/buildid/abcd0f/debuginfo "), "{request}");
    assert!(request.contains("X-Team: compilers"), "{request}");
    assert_eq!(download(&client_for("", &cache)).unwrap(), path);
}

#[test]
#[ignore = "needs curl"]
fn a_bad_reply_is_reported_and_not_cached() {
    let local = tempfile::NamedTempFile::new().unwrap();
    fs::write(&local, FILE).unwrap();
    let to_file = format!("302 Found\r\nLocation: file://{}", local.path().display());
    for (reply, reason) in [
        (reply("500 Oops", FILE), "HTTP status 500"),
        (reply("200 OK", "<html>Sign in</html>"), "not a debug file"),
        (reply("200 OK", FILE).replace(" the rest", ""), "curl: (18)"),
        (reply(&to_file, ""), "curl: (1)"),
        (String::new(), "curl: (28)"),
    ] {
        let cache = tempfile::tempdir().unwrap();
        let silent = reply.is_empty();
        let (url, _) = serve(reply);
        let mut client = client_for(&url.replace("//", "//me:secret@"), cache.path());
        if silent {
            client.timeout_seconds = 1;
        }
        let message = download(&client).unwrap_err().to_string();
        assert!(message.contains(&url) && message.contains(reason), "{message}");
        assert!(!message.contains("secret"), "{message}");
        assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);
    }
}

#[test]
#[ignore = "needs curl"]
fn a_folder_a_bare_host_and_a_gzip_reply_give_the_file() {
    let store = tempfile::tempdir().unwrap();
    fs::create_dir_all(store.path().join("buildid/abcd0f")).unwrap();
    fs::write(store.path().join("buildid/abcd0f/debuginfo"), FILE).unwrap();
    let bare = serve(reply("200 OK", FILE)).0.replace("http://", "");
    let head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nConnection: close\r\n\r\n";
    let gzip = serve([head, GZIPPED].concat()).0;
    for url in [format!("file://{}", store.path().display()), bare, gzip] {
        let cache = tempfile::tempdir().unwrap();
        let path = download(&client_for(&url, cache.path())).unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), FILE, "{url}");
    }
}

#[test]
#[ignore = "needs curl"]
fn a_server_that_lacks_the_file_is_told_from_one_that_fails() {
    let cache = tempfile::tempdir().unwrap();
    let fetch = |url: &str| client_for(url, cache.path()).fetch("abcd0f", &mut Vec::new());
    assert!(matches!(fetch(&serve(reply("404 Not Found", "")).0), Ok(None)));
    assert!(matches!(fetch(&format!("file://{}", cache.path().display())), Ok(None)));
    assert!(matches!(fetch(&serve(reply("503 Busy", "")).0), Err(Error::Server { .. })));
}

#[test]
fn other_schemes_are_not_used() {
    let cache = tempfile::tempdir().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = client_for(&format!("ftp://{}", listener.local_addr().unwrap()), cache.path());
    assert!(download(&client).unwrap_err().to_string().contains("not an http, https or file URL"));
}

#[test]
#[ignore = "needs llvm-debuginfod-find-22"]
fn llvm_finds_what_is_in_our_cache() {
    let cache = tempfile::tempdir().unwrap();
    let Err(Error::NotFound { tried, .. }) = download(&client_for("", cache.path())) else {
        panic!("the cache is empty");
    };
    fs::write(&tried[1], FILE).unwrap();
    let output = std::process::Command::new("llvm-debuginfod-find-22")
        .args(["--debuginfo", "abcd0f"])
        .env_remove("DEBUGINFOD_URLS")
        .env("DEBUGINFOD_CACHE_PATH", cache.path())
        .output()
        .expect("llvm-debuginfod-find-22 is not installed");
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), tried[1]);
}
