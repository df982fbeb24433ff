//! `pgokit optimize`, with no special flag, on a preforking server: nginx, from Debian's sources.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::table::extra;
use super::{Bench, instructions};
use crate::process;
use crate::tools::{self, Package};

pub(super) const SET: &str = "server";

const TRAINING_REQUESTS: u64 = 50_000;
const COUNTED_REQUESTS: u64 = 10_000;

/// Valgrind 3.19 cannot read the debug information that nginx asks for.
pub(super) const BUILD: &str = "./configure --with-cc=\"$CC\" --with-cc-opt='-O2 -g0 -w' \
    --without-http_rewrite_module --without-http_gzip_module > /dev/null && make -s -j2 > /dev/null";

/// Functions that nginx calls through a pointer once for each request, with their sources.
const HANDLERS: [(&str, &str); 3] = [
    ("ngx_http_static_handler", "modules/ngx_http_static_module.c"),
    ("ngx_http_header_filter", "ngx_http_header_filter_module.c"),
    ("ngx_http_log_handler", "modules/ngx_http_log_module.c"),
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !bench.wants(SET) {
        return Ok(());
    }
    tools::install_packages(&Package::for_server_benchmark())?;
    let sources = workload(&bench.cache.build_dir())?;
    let in_sources = |program: &Path| {
        let mut command = Command::new(program);
        command.current_dir(&sources).env("CC", "clang-22");
        command
    };
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();

    process::run(in_sources("sh".as_ref()).args(["-c", &format!("rm -rf objs; {BUILD}")]))?;
    fs::rename(sources.join("objs/nginx"), sources.join("plain"))?;
    process::read(
        in_sources(&bench.pgokit)
            .args(["optimize", "--build", BUILD, "--bin", "objs/nginx", "-o", "optimised"])
            .args(["--train", &format!("sh serve.sh on {port} {TRAINING_REQUESTS} {{bin}}")]),
    )?;

    println!("\n## A preforking server\n\n| Handler | Entry count | Requests |\n|---|--:|--:|");
    for (function, file) in HANDLERS {
        let count = entry_count(in_sources("clang-22".as_ref()), function, file)?;
        println!("| `{function}` | {count} | {TRAINING_REQUESTS} |");
        ensure!(count == TRAINING_REQUESTS, "the profile does not agree with the requests");
    }
    let [plain, optimised] = ["./plain", "./optimised"].map(|program| {
        instructions::count(|launcher| {
            let mut serve = in_sources("sh".as_ref());
            serve.args(["serve.sh", "off", &port, &COUNTED_REQUESTS.to_string()]);
            serve.args(launcher).arg(program);
            serve
        })
    });
    let ((plain, expected), (optimised, served)) = (plain?, optimised?);
    ensure!(served == expected && served != "0", "the two builds served different pages");
    println!(
        "\n{COUNTED_REQUESTS} requests take {:.1} M instructions in the plain build, and {:.1} M \
         ({:+.1}%) in the optimised one.",
        plain / 1e6,
        optimised / 1e6,
        extra(optimised, plain)
    );
    Ok(())
}

/// What the compiler makes of the profile. It stores edges, from which entry counts follow.
fn entry_count(mut clang: Command, function: &str, file: &str) -> Result<u64> {
    let folders = ["src/core", "src/event", "src/os/unix", "src/http", "src/http/modules", "objs"];
    clang.args(["-O2", "-w", "-S", "-emit-llvm", "-fprofile-use=.pgokit/merged.profdata", "-o-"]);
    clang.args(folders.map(|folder| format!("-I{folder}"))).arg(format!("src/http/{file}"));
    let ir = process::read(&mut clang)?;
    let count = || {
        let signature = format!("@{function}(");
        let line = ir.lines().find(|it| it.starts_with("define") && it.contains(&signature))?;
        let node = line.split_once("!prof ")?.1.split(' ').next()?;
        let start = format!("{node} = !{{!\"function_entry_count\", i64 ");
        ir.lines().find_map(|line| line.strip_prefix(&start)?.strip_suffix('}')?.parse().ok())
    };
    count().with_context(|| format!("the compiler gave {function} no entry count"))
}

/// The folder of nginx's sources, with the script that starts it and sends it requests.
pub(super) fn workload(build: &Path) -> Result<PathBuf> {
    let sources = sources(build)?;
    fs::write(sources.join("serve.sh"), include_str!("../../programs/nginx/serve.sh"))?;
    Ok(sources)
}

/// Fetches the source package from this system's mirrors, and leaves apt's own lists alone.
fn sources(build: &Path) -> Result<PathBuf> {
    let sources = build.join("nginx");
    if sources.exists() {
        return Ok(sources);
    }
    let scratch = tempfile::tempdir_in(build)?;
    let (list, lists) = (scratch.path().join("sources.list"), scratch.path().join("lists"));
    let line = "deb-src $(REPO_URI) $(RELEASE) main";
    let mut mirrors = Command::new("apt-get");
    mirrors.args(["indextargets", "--format", line, "Created-By: Packages", "Component: main"]);
    // The release's own version changes less often than that of its security updates.
    mirrors.arg("Label: Debian");
    fs::write(&list, process::read(&mut mirrors)?)?;
    fs::create_dir(&lists)?;
    for step in [&["update"][..], &["source", "--download-only", "nginx"]] {
        let mut apt = Command::new("apt-get");
        apt.args(["-qq", "-oDir::Etc::SourceParts=-", "-oDir::Cache=."]);
        apt.arg(format!("-oDir::Etc::SourceList={}", list.display()));
        apt.arg(format!("-oDir::State::Lists={}", lists.display()));
        process::run(apt.args(step).current_dir(&scratch))?;
    }
    let unpack = "mkdir nginx && tar -xf nginx_*.orig.tar.gz -C nginx --strip-components=1";
    process::run(Command::new("sh").args(["-c", unpack]).current_dir(&scratch))?;
    fs::rename(scratch.path().join("nginx"), &sources)?;
    Ok(sources)
}
