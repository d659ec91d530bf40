fn main() {
    let name = std::env::args().nth(1).unwrap_or("world".into());
    println!("Hello, {name}! The square root of 2 is {:.6}.", 2_f64.sqrt());
}
