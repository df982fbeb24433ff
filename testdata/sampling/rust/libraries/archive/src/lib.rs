#[no_mangle]
pub extern "C" fn total() -> u64 {
    common::total()
}
