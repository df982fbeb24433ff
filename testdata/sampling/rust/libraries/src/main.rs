fn main() {
    println!("{}", shared::total());
}
