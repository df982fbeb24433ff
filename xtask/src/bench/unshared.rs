//! Profiles that share no layout, as from the many test binaries of one code base.
//!
//! Real test binaries share the object files of their libraries, and so some chunks of names.
//! These files share none, which is the worst case for a merger that reuses earlier parsing.

use anyhow::Result;

use super::raw::Profile;

const KEPT_PERCENT: usize = 90;

/// Chunks per file are few enough to compress well, and too long for two to be equal by chance.
const NAMES_PER_CHUNK: usize = 256;

/// Keeps a random subset of a raw profile's functions, in random order, under a new build id.
pub(super) fn rewrite(raw: &[u8], seed: u64) -> Result<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut profile = Profile::parse(raw)?;
    random.shuffle(&mut profile.functions);
    let kept = (profile.functions.len() * KEPT_PERCENT).div_ceil(100);
    profile.functions.truncate(kept);
    if let Some(id) = profile.build_id_mut() {
        random.fill(id);
    }
    // Even chunks, because a last one with a single name could recur in another file.
    let chunks = kept.div_ceil(NAMES_PER_CHUNK).max(1);
    profile.write(kept.div_ceil(chunks).max(1))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;
    use std::process::Command;

    use super::*;
    use crate::bench::merge::RIVAL;
    use crate::process;

    const FUNCTIONS: usize = 600;

    /// Function `fN` runs N times, and has a value site that sees copies of N bytes.
    fn program() -> String {
        let mut source = String::from("char from[999], to[999];\n");
        let mut calls = String::new();
        for n in 1..FUNCTIONS {
            source += &format!("void f{n}(long n) {{ __builtin_memcpy(to, from, n); }}\n");
            calls += &format!("for (int i = 0; i < {n}; i++) f{n}({n});\n");
        }
        format!("{source}int main(void) {{ {calls} }}\n")
    }

    #[test]
    #[ignore = "needs clang-22 and llvm-profdata-22"]
    fn llvm_reads_a_different_subset_of_unchanged_records_for_each_seed() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let path = |name| dir.path().join(name);
        fs::write(path("main.c"), program())?;
        process::run(
            Command::new("clang-22").current_dir(&dir).args(["-fprofile-generate", "main.c"]),
        )?;
        process::run(Command::new(path("a.out")).env("LLVM_PROFILE_FILE", path("run.profraw")))?;
        let raw = fs::read(path("run.profraw"))?;

        let records = |raw: &[u8]| -> Result<BTreeSet<String>> {
            fs::write(path("in.profraw"), raw)?;
            let text = process::read(
                Command::new(RIVAL).args(["merge", "--text", "-o", "-"]).arg(path("in.profraw")),
            )?;
            let (_, body) = text.split_once(":ir\n").unwrap();
            Ok(body.split("\n\n").map(str::to_owned).collect())
        };
        let all = records(&raw)?;
        assert_eq!(all.len(), FUNCTIONS);
        let subsets = [records(&rewrite(&raw, 1)?)?, records(&rewrite(&raw, 2)?)?];
        for subset in &subsets {
            assert_eq!(subset.len(), FUNCTIONS * KEPT_PERCENT / 100);
            assert!(subset.is_subset(&all));
        }
        assert_ne!(subsets[0], subsets[1]);
        assert_eq!(rewrite(&raw, 1)?, rewrite(&raw, 1)?);
        Ok(())
    }
}
