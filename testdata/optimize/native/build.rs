fn main() {
    assert_ne!(worker::work(7), 0);
}
