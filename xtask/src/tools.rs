//! The outside tools that tests and benchmarks need, and how to install them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process;
use crate::workspace::Workspace;

/// A Debian package, and how to tell that its content is present on any system.
pub(crate) struct Package {
    name: String,
    probe: Probe,
}

enum Probe {
    /// This program is on `PATH`.
    Program(String),
    /// This clang can link instrumented code.
    ProfileRuntime(String),
    /// `python3` can import this module.
    PythonModule(&'static str),
    /// This file exists, where the programs that use it look for it.
    File(&'static str),
}

/// The LLVM releases that the tests run: one for each of indexed versions 9, 12 and 13.
const LLVM_RELEASES: [u32; 3] = [16, 19, 22];

const JDK: (&str, &str) = ("openjdk-17-jdk-headless", "javac");

const BOLT_RUNTIME: (&str, &str) = ("libbolt-22-dev", "/usr/lib/llvm-22/lib/libbolt_rt_instr.a");

/// Further packages that the tests need, each with a program that it provides.
const TEST_PACKAGES: &[(&str, &str)] = &[
    ("autoconf", "autoreconf"),
    ("automake", "automake"),
    ("ccache", "ccache"),
    ("chromium", "chromium"),
    ("clang-tidy-22", "clang-tidy-22"),
    ("cmake", "cmake"),
    ("curl", "curl"),
    ("golang-go", "go"),
    ("lcov", "genhtml"),
    ("libtool", "libtoolize"),
    ("lld-19", "ld.lld-19"),
    ("make", "make"),
    ("meson", "meson"),
    ("mold", "mold"),
    ("musl-tools", "musl-gcc"),
    ("ninja-build", "ninja"),
    ("npm", "npm"),
    ("patchelf", "patchelf"),
    ("python3-dev", "python3-config"),
    ("strace", "strace"),
    ("bsdutils", "script"),
    JDK,
    ("g++", "g++"),
    ("gcc-aarch64-linux-gnu", "aarch64-linux-gnu-gcc"),
    ("g++-aarch64-linux-gnu", "aarch64-linux-gnu-g++"),
];

/// Libraries that the tests need, each with a file that it provides.
const TEST_LIBRARIES: &[(&str, &str)] = &[
    BOLT_RUNTIME,
    ("libsqlite3-dev", "/usr/include/sqlite3.h"),
    ("libc6-dev-arm64-cross", "/usr/aarch64-linux-gnu/lib/libc.a"),
];

/// What both the tests and the benchmarks of branch profiles need, each with a program.
const BOLT_PACKAGES: &[(&str, &str)] = &[
    ("bolt-22", "perf2bolt-22"),
    ("lld-22", "ld.lld-22"),
    ("linux-perf", "perf"),
    ("qemu-user", "qemu-x86_64"),
];

/// The GCC that the tests run beside Debian's, and the programs of it that they call `NAME-16`.
const NEWER_GCC: (&str, [&str; 4]) = ("16.2.0", ["gcc", "g++", "gcov-dump", "gcov-tool"]);

/// Cargo subcommands that the tests run, each with its pinned version.
const TEST_CRATES: &[(&str, &str)] = &[("cargo-llvm-cov", "0.8.5")];

impl Package {
    fn providing(name: &str, program: &str) -> Self {
        Self { name: name.to_owned(), probe: Probe::Program(program.to_owned()) }
    }

    fn holding(name: &str, file: &'static str) -> Self {
        Self { name: name.to_owned(), probe: Probe::File(file) }
    }

    /// What builds and converts the recordings of the benchmarks of BOLT and sample profiles.
    pub(crate) fn for_bolt_benchmarks() -> Vec<Self> {
        let programs = BOLT_PACKAGES.iter().map(|(name, program)| Self::providing(name, program));
        let library = Self::holding("llvm-22-dev", "/usr/lib/llvm-22/lib/libLLVM.so");
        programs.chain(Self::llvm(22)).chain([library]).collect()
    }

    /// What builds and measures the programs of the sampling benchmarks.
    pub(crate) fn for_sampling_benchmarks() -> Vec<Self> {
        Self::llvm(22).into_iter().chain([Self::providing("valgrind", "valgrind")]).collect()
    }

    /// What builds, rewrites and measures the programs of the benchmarks of `optimize`.
    pub(crate) fn for_optimize_benchmarks() -> Vec<Self> {
        let bolt = [
            Self::providing("bolt-22", "llvm-bolt-22"),
            Self::holding(BOLT_RUNTIME.0, BOLT_RUNTIME.1),
        ];
        Self::for_sampling_benchmarks().into_iter().chain(bolt).collect()
    }

    /// What builds, loads and measures nginx.
    pub(crate) fn for_server_benchmark() -> Vec<Self> {
        let programs = ["curl", "make"].map(|name| Self::providing(name, name));
        Self::for_sampling_benchmarks().into_iter().chain(programs).collect()
    }

    /// What writes the dump of the benchmark of type profiles.
    pub(crate) fn jdk() -> Self {
        Self::providing(JDK.0, JDK.1)
    }

    /// The compiler, profile runtime and tools of one LLVM release.
    pub(crate) fn llvm(release: u32) -> [Self; 3] {
        let clang = format!("clang-{release}");
        [
            Self::providing(&clang, &clang),
            Self::providing(&format!("llvm-{release}"), &format!("llvm-profdata-{release}")),
            Self {
                name: format!("libclang-rt-{release}-dev"),
                probe: Probe::ProfileRuntime(clang),
            },
        ]
    }

    fn is_present(&self, scratch: &Path) -> bool {
        match &self.probe {
            Probe::Program(program) => process::is_on_path(program),
            Probe::File(path) => Path::new(path).exists(),
            Probe::PythonModule(module) => Command::new("python3")
                .args(["-c", &format!("import {module}")])
                .output()
                .is_ok_and(|output| output.status.success()),
            Probe::ProfileRuntime(clang) => Command::new(clang)
                .args(["-fprofile-generate", "-shared", "-xc", "/dev/null", "-o"])
                .arg(scratch.join("probe.so"))
                .output()
                .is_ok_and(|output| output.status.success()),
        }
    }
}

/// Where the tests find what was installed under the target folder.
pub(crate) struct Installed {
    /// The folder to put first on their `PATH`.
    pub(crate) programs: PathBuf,
    /// A Python that has PySpark. It stays off `PATH`, so that it replaces no other.
    pub(crate) spark_python: PathBuf,
}

/// Installs all that the tests need.
pub(crate) fn install_for_tests(workspace: &Workspace) -> Result<Installed> {
    let mut packages: Vec<_> = LLVM_RELEASES.into_iter().flat_map(Package::llvm).collect();
    let programs = TEST_PACKAGES.iter().chain(BOLT_PACKAGES);
    packages.extend(programs.map(|(name, program)| Package::providing(name, program)));
    packages.extend(TEST_LIBRARIES.iter().map(|(name, file)| Package::holding(name, file)));
    packages.push(Package { name: "python3-venv".into(), probe: Probe::PythonModule("ensurepip") });
    let setuptools = Probe::PythonModule("setuptools");
    packages.push(Package { name: "python3-setuptools".into(), probe: setuptools });
    if holds_shell_script(&workspace.root)? {
        packages.push(Package::providing("shellcheck", "shellcheck"));
    }
    install_packages(&packages)?;

    let root = workspace.target.join("tools");
    for (name, version) in TEST_CRATES {
        // Cargo returns at once, and offline, when this exact version is there already.
        // The tests give these tools tiny inputs, so optimising them would not pay.
        process::run(
            process::cargo()
                .args(["install", "--locked", "--debug", name, "--version", version, "--root"])
                .arg(&root),
        )?;
    }
    install_newer_gcc(&root)?;
    let spark = install_spark(workspace, &root.join("spark"))?;
    Ok(Installed { programs: root.join("bin"), spark_python: spark })
}

/// Installs it from conda-forge, unless the system has that release.
fn install_newer_gcc(root: &Path) -> Result<()> {
    let (release, programs) = NEWER_GCC;
    let name = |program| format!("{program}-{}", release.split('.').next().unwrap_or(release));
    let links = programs.map(|program| root.join("bin").join(name(program)));
    let is_on_path = programs.iter().all(|program| process::is_on_path(&name(program)));
    if is_on_path || links.iter().all(|link| link.exists()) {
        return Ok(());
    }
    ensure!(
        process::is_on_path("micromamba"),
        "the tests need GCC {release}; install micromamba, or put {} on PATH",
        programs.map(name).join(", ")
    );
    let prefix = root.join(format!("gcc-{release}"));
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]);
    process::run(micromamba.arg(&prefix).args(["gcc", "gxx"].map(|it| format!("{it}={release}"))))?;
    fs::create_dir_all(root.join("bin"))?;
    for (program, link) in programs.iter().zip(links) {
        process::run(
            Command::new("ln").arg("-sf").arg(prefix.join("bin").join(program)).arg(link),
        )?;
    }
    Ok(())
}

/// Makes a virtual environment that holds PySpark, and returns its interpreter.
fn install_spark(workspace: &Workspace, environment: &Path) -> Result<PathBuf> {
    let python = environment.join("bin/python");
    // pip is the last thing that an environment gets, so an unfinished one is made again.
    if !(python.exists() && environment.join("bin/pip").exists()) {
        process::run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(environment))?;
    }
    // pip returns at once, and offline, when these exact versions are there already.
    process::run(
        Command::new(&python)
            .args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"])
            .arg(workspace.root.join("contrib/spark/requirements.txt")),
    )?;
    Ok(python)
}

/// Installs those of `packages` that are missing.
pub(crate) fn install_packages(packages: &[Package]) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let missing = || -> Vec<&str> {
        let absent = packages.iter().filter(|package| !package.is_present(scratch.path()));
        absent.map(|package| package.name.as_str()).collect()
    };
    let names = missing();
    if names.is_empty() {
        return Ok(());
    }
    let list = names.join(" ");
    ensure!(
        process::is_on_path("apt-get"),
        "this system has no apt-get to install the Debian packages {list}; install their \
         equivalents, and put the programs on PATH under Debian's names, such as clang-22"
    );
    // SAFETY: geteuid takes no arguments and cannot fail.
    let is_root = unsafe { libc::geteuid() } == 0;
    ensure!(
        is_root || process::is_on_path("sudo"),
        "installing packages needs root or sudo; as root, run: apt-get install {list}"
    );

    eprintln!("Installing {list}");
    let apt_get = || {
        // sudo clears the environment, so the variable travels as an argument of `env`.
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args((!is_root).then_some("env"));
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]);
        command
    };
    process::run(apt_get().arg("update"))?;
    process::run(apt_get().args(["install", "--yes", "--no-install-recommends"]).args(&names))
        .context("Debian 12 has these packages; for other releases, see https://apt.llvm.org")?;

    let names = missing();
    ensure!(names.is_empty(), "installed, but not usable through PATH: {}", names.join(" "));
    Ok(())
}

fn holds_shell_script(dir: &Path) -> Result<bool> {
    for entry in fs::read_dir(dir).with_context(|| format!("cannot list {}", dir.display()))? {
        let entry = entry?;
        let path = entry.path();
        let found = if entry.file_type()?.is_dir() {
            !path.ends_with("target") && !path.ends_with(".git") && holds_shell_script(&path)?
        } else {
            path.extension().is_some_and(|extension| extension == "sh") || path.ends_with(".ci/run")
        };
        if found {
            return Ok(true);
        }
    }
    Ok(false)
}
