//! The few settings of Cargo's `[build]` and `[env]` tables that pgokit has to know.
//!
//! Stable Cargo cannot print its configuration, and the `cargo-config2` crate does not read
//! `--config`, so this follows Cargo's documented order of sources.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use toml::{Table, Value};

use super::Error;

/// Deeper than any real chain of `include`s, so it is a cycle.
const MAX_INCLUDE_DEPTH: usize = 32;

/// One source's tables.
struct Layer {
    build: Table,
    env: Table,
    /// What relative paths start from.
    base: PathBuf,
}

/// Every source of configuration, the strongest first.
pub(super) struct Config {
    layers: Vec<Layer>,
    current_dir: PathBuf,
}

impl Config {
    /// `arguments` are the values of `--config`.
    pub(super) fn load(arguments: &[OsString]) -> Result<Self, Error> {
        let current_dir = env::current_dir().map_err(Error::file(Path::new(".")))?;
        let mut config = Self { layers: Vec::new(), current_dir: current_dir.clone() };
        for argument in arguments.iter().rev() {
            let path = current_dir.join(argument);
            if path.is_file() {
                config.add_file(&path, 0)?;
            } else {
                let text = argument.to_string_lossy();
                config.add(
                    parse(&text, &format!("--config {text}"))?,
                    &current_dir,
                    &current_dir,
                    0,
                )?;
            }
        }
        config.add_environment();

        let home = env::var_os("CARGO_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let folders = current_dir.ancestors().map(|folder| folder.join(".cargo"));
        for folder in folders.chain(home.map(|home| current_dir.join(home))) {
            let names = ["config", "config.toml"].map(|name| folder.join(name));
            if let Some(path) = names.iter().find(|path| path.is_file()) {
                config.add_file(path, 0)?;
            }
        }
        Ok(config)
    }

    fn add_environment(&mut self) {
        let keys = ["build-dir", "rustc", "rustc-wrapper", "rustdoc", "target"];
        let entries = keys.into_iter().filter_map(|key| {
            let value = env::var(format!("CARGO_BUILD_{}", variable_for(key))).ok()?;
            Some((key.to_owned(), Value::String(value)))
        });
        self.layers.push(Layer {
            build: entries.collect(),
            env: Table::new(),
            base: self.current_dir.clone(),
        });
    }

    fn add_file(&mut self, path: &Path, depth: usize) -> Result<(), Error> {
        let origin = path.display().to_string();
        if depth > MAX_INCLUDE_DEPTH {
            return Err(Error::Config { origin, cause: "it includes itself".into() });
        }
        let table = parse(&fs::read_to_string(path).map_err(Error::file(path))?, &origin)?;
        let folder = path.parent().unwrap_or(path);
        self.add(table, folder, folder.parent().unwrap_or(folder), depth)
    }

    fn add(
        &mut self,
        mut table: Table,
        folder: &Path,
        base: &Path,
        depth: usize,
    ) -> Result<(), Error> {
        let [build, env] = ["build", "env"].map(|name| match table.remove(name) {
            Some(Value::Table(table)) => table,
            _ => Table::new(),
        });
        self.layers.push(Layer { build, env, base: base.to_owned() });
        let includes = table.get("include").and_then(Value::as_array);
        for include in includes.into_iter().flatten().rev() {
            let name = include.get("path").unwrap_or(include).as_str();
            // A missing file is either optional, or an error that Cargo reports.
            if let Some(path) = name.map(|name| folder.join(name)).filter(|path| path.is_file()) {
                self.add_file(&path, depth + 1)?;
            }
        }
        Ok(())
    }

    fn get(&self, key: &str) -> Option<(&Value, &Path)> {
        self.layers.iter().find_map(|layer| Some((layer.build.get(key)?, layer.base.as_path())))
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The program that `build.<key>` names, or the variable such as `RUSTC` that overrides it.
    pub(super) fn program(&self, key: &str) -> Option<PathBuf> {
        let (name, base) = match env::var_os(variable_for(key)) {
            Some(name) => (PathBuf::from(name), self.current_dir.as_path()),
            None => self.get(key).and_then(|(name, base)| Some((name.as_str()?.into(), base)))?,
        };
        match name.components().count() {
            0 => None,
            1 => Some(name),
            _ => Some(base.join(name)),
        }
    }

    /// The value that a build script finds in the variable `name`.
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        let configured = self.layers.iter().find_map(|layer| {
            let entry = layer.env.get(name)?;
            let value = entry.get("value").unwrap_or(entry).as_str()?;
            let is_relative = self.env_switch(name, "relative");
            Some(if is_relative { layer.base.join(value).into() } else { value.into() })
        });
        let inherited = env::var_os(name).filter(|_| !self.env_switch(name, "force"));
        inherited.or(configured)
    }

    /// Gives the variable `name` another value, in a way that outranks the user's.
    pub(super) fn set_variable(&self, cargo: &mut Command, name: &str, value: &Path) {
        cargo.env(name, value);
        if self.env_switch(name, "force") {
            cargo.arg("--config").arg(format!("env.{}.force=false", quoted(name)));
        }
    }

    fn env_switch(&self, name: &str, switch: &str) -> bool {
        let mut entries = self.layers.iter().filter_map(|layer| layer.env.get(name));
        entries.find_map(|entry| entry.get(switch)?.as_bool()).unwrap_or(false)
    }

    /// The value of `build.target`. Lists from several sources are joined.
    pub(super) fn targets(&self) -> Vec<String> {
        if let Some((Value::String(target), _)) = self.get("target") {
            return vec![target.clone()];
        }
        let lists = self.layers.iter().rev().filter_map(|l| l.build.get("target")?.as_array());
        lists.flatten().filter_map(Value::as_str).map(String::from).collect()
    }
}

/// `rustc-wrapper` gives `RUSTC_WRAPPER`.
pub(super) fn variable_for(key: &str) -> String {
    key.to_ascii_uppercase().replace('-', "_")
}

/// The value of a `--config` option that sets `build.<key>`.
pub(super) fn assignment(key: &str, path: &Path) -> String {
    format!("build.{key}={}", quoted(&path.to_string_lossy()))
}

/// A TOML string, in which all of JSON's escapes are valid.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn parse(text: &str, origin: &str) -> Result<Table, Error> {
    text.parse().map_err(|error: toml::de::Error| Error::Config {
        origin: origin.to_owned(),
        cause: error.message().to_owned(),
    })
}
