unsafe extern "C" {
    pub safe fn work(rounds: u32) -> u32;
}
