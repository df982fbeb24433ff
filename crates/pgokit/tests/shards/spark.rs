//! The job in `contrib/spark`, whose tests are in Python.

use std::env;
use std::process::Command;

use testkit::harness::PGOKIT;

#[test]
#[ignore = "needs Java 17, and PySpark in $PYSPARK_PYTHON or python3"]
fn the_spark_job_passes_its_tests_on_a_local_cluster() {
    let python = env::var_os("PYSPARK_PYTHON").unwrap_or_else(|| "python3".into());
    let output = Command::new(&python)
        .args(["-B", "-m", "unittest", "discover", "--verbose"])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../contrib/spark"))
        .env("PGOKIT", *PGOKIT)
        .env_remove("PGOKIT_FOR_COMPILER")
        .output()
        .unwrap_or_else(|error| {
            panic!("cannot start {python:?}: {error}; `cargo xtask test` installs missing tools")
        });
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !log.contains("Ran 0 tests"), "{log}");
}
