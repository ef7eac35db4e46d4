fn work(size: i64) {
    let (mut seed, mut check) = (1i64, 0);
    for _ in 0..size {
        let mut numbers = Vec::new();
        for _ in 0..50_000 {
            seed = seed * 48271 % 2147483647;
            numbers.push(seed);
        }
        numbers.sort_unstable();
        check += numbers[12_345];
    }
    println!("{check}");
}
