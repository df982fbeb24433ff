//! Downloads debug files from debuginfod servers, into the cache that LLVM's
//! tools use.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pgokit_base::input::Stream;
use pgokit_base::kind::Kind;

use super::Error;

const DEFAULT_TIMEOUT_SECONDS: u32 = 90;
const CURL_NO_SUCH_FILE: i32 = 37;

/// Why one server gave no file.
struct Miss {
    reason: String,
    /// Whether it works, and only lacks the file.
    is_absence: bool,
}

/// The servers to ask, and how.
pub(super) struct Client {
    pub(super) servers: Vec<String>,
    pub(super) cache: Option<PathBuf>,
    /// The limit for each whole download. Zero means none.
    pub(super) timeout_seconds: u32,
    pub(super) curl: PathBuf,
    pub(super) curl_arguments: Vec<OsString>,
}

impl Client {
    /// Takes its settings from the environment variables that `lookup` gives.
    pub(super) fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Self {
        let variable = |name| lookup(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).unwrap_or_default().to_string_lossy().into_owned();
        let path = |name| variable(name).map(PathBuf::from);

        let user_cache = path("XDG_CACHE_HOME")
            .or_else(|| path("LOCALAPPDATA"))
            .or_else(|| Some(path("HOME")?.join(".cache")));
        let headers = variable("DEBUGINFOD_HEADERS_FILE")
            .map(|file| ["--header".into(), OsString::from_iter(["@".into(), file])]);
        Self {
            servers: text("DEBUGINFOD_URLS").split_whitespace().map(String::from).collect(),
            cache: path("DEBUGINFOD_CACHE_PATH")
                .or_else(|| Some(user_cache?.join("llvm-debuginfod").join("client"))),
            timeout_seconds: text("DEBUGINFOD_TIMEOUT")
                .trim()
                .parse()
                .unwrap_or(DEFAULT_TIMEOUT_SECONDS),
            curl: "curl".into(),
            curl_arguments: headers.into_iter().flatten().collect(),
        }
    }

    /// Returns the file's path in the cache. Each place that lacks it goes in `tried`.
    pub(super) fn fetch(
        &self,
        build_id: &str,
        tried: &mut Vec<String>,
    ) -> Result<Option<PathBuf>, Error> {
        let request = format!("buildid/{build_id}/debuginfo");
        let folder = self.cache.as_deref().ok_or(Error::NoCache)?;
        let key = xxhash_rust::xxh3::xxh3_64(request.as_bytes());
        let cached = folder.join(format!("llvmcache-{key}"));
        if is_binary(&cached) {
            return Ok(Some(cached));
        }
        tried.push(cached.display().to_string());
        if self.servers.is_empty() {
            tried.push("no server, as DEBUGINFOD_URLS is not set".to_owned());
        }

        let unwritable = |cause| Error::Cache { folder: folder.to_owned(), cause };
        let mut has_failure = false;
        for server in &self.servers {
            fs::create_dir_all(folder).map_err(unwritable)?;
            // A file gets its name in the cache only once it is whole.
            let partial = tempfile::NamedTempFile::new_in(folder).map_err(unwritable)?;
            let url = format!("{}/{request}", server.trim_end_matches('/'));
            match self.download(&url, partial.path())? {
                Ok(()) => {
                    partial.as_file().sync_all().map_err(unwritable)?;
                    partial.persist(&cached).map_err(|error| unwritable(error.error))?;
                    return Ok(Some(cached));
                }
                Err(Miss { reason, is_absence }) => {
                    tried.push(format!("{} [{reason}]", without_password(server)));
                    has_failure |= !is_absence;
                }
            }
        }
        match has_failure {
            true => Err(Error::Server { build_id: build_id.to_owned(), tried: tried.clone() }),
            false => Ok(None),
        }
    }

    /// The inner error says why this server is no use; another may still be.
    fn download(&self, url: &str, destination: &Path) -> Result<Result<(), Miss>, Error> {
        let scheme = url.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        // A server may not redirect to a local file. Such a file has no status, for which curl gives 000.
        let (prefix, protocols, success) = match scheme.as_deref() {
            None => ("http://", "=http,https", b"200"),
            Some("http" | "https") => ("", "=http,https", b"200"),
            Some("file") => ("", "=file", b"000"),
            Some(_) => {
                let reason = "not an http, https or file URL".to_owned();
                return Ok(Err(Miss { reason, is_absence: false }));
            }
        };
        let url = &format!("{prefix}{url}");
        log::debug!("running curl for {}", without_password(url));
        let output = Command::new(&self.curl)
            // `--disable` keeps a .curlrc from changing the output, and must be first.
            .args(["--disable", "--silent", "--show-error", "--globoff", "--location"])
            .args(["--compressed", "--proto", protocols, "--proto-redir", "=http,https"])
            .args(["--max-time", &self.timeout_seconds.to_string()])
            .args(&self.curl_arguments)
            .args(["--write-out", "%{http_code}", "--url", url, "--output"])
            .arg(destination)
            .output()
            .map_err(Error::Curl)?;

        let is_absence = output.stdout == b"404" || output.status.code() == Some(CURL_NO_SUCH_FILE);
        let result = if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            Err(stderr
                .lines()
                .next()
                .map_or_else(|| format!("curl: {}", output.status), String::from))
        } else if output.stdout != success {
            Err(format!("HTTP status {}", String::from_utf8_lossy(&output.stdout)))
        } else if !is_binary(destination) {
            // A proxy's sign-in page must not stay in the cache as the answer.
            Err("the reply is not a debug file".to_owned())
        } else {
            Ok(())
        };
        Ok(result.map_err(|reason| Miss { reason, is_absence }))
    }
}

fn is_binary(path: &Path) -> bool {
    Stream::open(path).is_ok_and(|it| matches!(it.kind(), Kind::Elf | Kind::MachO | Kind::Pe))
}

/// Error messages end up in build logs, so `user:password@` is left out.
fn without_password(url: &str) -> String {
    let start = url.find("://").map_or(0, |at| at + 3);
    let (scheme, rest) = url.split_at(start);
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}
