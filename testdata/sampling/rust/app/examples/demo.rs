fn main() {
    println!("example {}", engine::landmark(6));
}
