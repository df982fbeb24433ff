fn main() {
    println!("{}", worker::work(1000));
}
