#[no_mangle]
pub extern "C" fn plugin_entry(n: u64) -> u64 {
    if n % 3 == 0 {
        std::hint::black_box(n / 3)
    } else {
        n.rotate_left(5) % (n | 1)
    }
}
