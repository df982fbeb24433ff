"""The tests of the job. `cargo xtask test` runs them, with the program in $PGOKIT."""
