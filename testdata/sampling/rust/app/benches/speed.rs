fn main() {
    println!("bench {}", engine::landmark(8));
}
