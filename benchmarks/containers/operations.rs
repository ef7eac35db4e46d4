// The twin of operations.mty. Rust's library has no JSON.
use std::collections::{BinaryHeap, HashMap, HashSet, VecDeque};

extern "C" { fn clock() -> i64; }

fn scattered(n: i64) -> i64 { n * 48271 % 1_000_003 }

fn numbers(size: i64) -> Vec<i64> {
    let mut all = Vec::new();
    for n in 0..size { all.push(scattered(n)); }
    all
}

fn prose(size: i64) -> String { "the quick brown fox jumps over a lazy dog again\n".repeat(size as usize / 10) }

fn vec_push_pop(size: i64) -> i64 {
    let (mut stack, mut total) = (numbers(size), 0);
    while let Some(top) = stack.pop() { total += top; }
    total
}

fn vec_index(size: i64) -> i64 {
    let mut sums = numbers(size);
    for at in 1..sums.len() { sums[at] = (sums[at - 1] + sums[at]) % 1009; }
    sums[sums.len() - 1]
}

fn vec_sort_search(size: i64) -> i64 {
    let mut sorted = numbers(size);
    sorted.sort();
    (0..size / 4).filter(|n| sorted.binary_search(&scattered(n * 7)).is_ok()).count() as i64
}

fn vec_sort_by(size: i64) -> i64 {
    let mut sorted = numbers(size);
    sorted.sort_by(|a, b| (b % 1000).cmp(&(a % 1000)));
    sorted[0] + sorted[sorted.len() / 2]
}

fn vec_edit(size: i64) -> i64 {
    let mut all = numbers(size);
    all.extend(all.clone());
    all.reverse();
    all.retain(|n| n % 3 != 0);
    all.len() as i64 + all.iter().sum::<i64>() + all.iter().max().unwrap()
}

fn map_integers(size: i64) -> i64 {
    let (mut table, mut total) = (HashMap::new(), 0);
    for n in 0..size { table.insert(scattered(n) * 4096, n); }
    for n in 0..size { if let Some(value) = table.get(&(n * 4096)) { total += value; } }
    for (key, value) in &table { total += key % 7 + value; }
    total
}

fn map_words(size: i64) -> i64 {
    let mut counts: HashMap<String, i64> = HashMap::new();
    for n in 0..size { *counts.entry(format!("word{}", scattered(n) % (size / 8))).or_insert(0) += 1; }
    counts.len() as i64
}

fn map_churn(size: i64) -> i64 {
    let (mut recent, mut total) = (HashMap::new(), 0);
    for n in 0..size {
        recent.insert(n, n);
        if let Some(old) = recent.remove(&(n - 1000)) { total += old; }
    }
    total
}

fn map_groups(size: i64) -> i64 {
    let mut groups: HashMap<i64, Vec<i64>> = HashMap::new();
    for n in 0..size { groups.entry(scattered(n) % 500).or_default().push(n); }
    groups[&0].len() as i64
}

fn set_pairs(size: i64) -> i64 {
    let (mut seen, mut repeats) = (HashSet::new(), 0);
    for n in 0..size {
        let cell = (scattered(n) % 300, n % (size / 300));
        if seen.contains(&cell) { repeats += 1; } else { seen.insert(cell); }
    }
    repeats
}

fn set_algebra(size: i64) -> i64 {
    let some: HashSet<i64> = numbers(size / 2).into_iter().collect();
    let others: HashSet<i64> = (0..size / 2).collect();
    ((&some | &others).len() + (&some & &others).len() * 2 + (&some - &others).len()) as i64
}

fn string_build(size: i64) -> i64 {
    let mut text = String::new();
    for _ in 0..size {
        text.push_str("item");
        if text.len() % 3 == 0 { text.push(','); }
    }
    text.len() as i64
}

fn string_pop(size: i64) -> i64 {
    let (mut text, mut spaces) = (prose(size / 4), 0);
    while let Some(letter) = text.pop() { if letter == ' ' { spaces += 1; } }
    spaces
}

fn str_chars(size: i64) -> i64 {
    prose(size).replace("a", "ä").chars().filter(|letter| letter.is_alphabetic()).count() as i64
}

fn str_split_join(size: i64) -> i64 {
    prose(size * 4).lines().map(|line| line.split(" ").collect::<Vec<_>>().join("--").len() as i64).sum()
}

fn str_search(size: i64) -> i64 {
    let text = prose(size * 10);
    let changed = text.replace("lazy", "sleepy").to_uppercase();
    (changed.len() + text.matches("again").count() + text.find("cat").unwrap_or(0)) as i64
}

fn str_numbers(size: i64) -> i64 { (0..size).map(|n| scattered(n).to_string().parse::<i64>().unwrap()).sum() }

fn bytes_build_decode(size: i64) -> i64 {
    let mut bytes = Vec::new();
    for n in 0..size { bytes.push((n % 26 + 97) as u8); }
    let sum: i64 = bytes.iter().map(|&byte| byte as i64).sum();
    sum + String::from_utf8(bytes).unwrap().len() as i64
}

struct Link { value: i64, next: Option<Box<Link>> }

fn box_list(size: i64) -> i64 {
    let (mut head, mut total) = (None, 0);
    for value in 0..size { head = Some(Box::new(Link { value, next: head })); }
    while let Some(link) = head {
        total += link.value;
        head = link.next;
    }
    total
}

fn deque_queue(size: i64) -> i64 {
    let (mut queue, mut total) = (VecDeque::new(), 0);
    for n in 0..size {
        queue.push_back(n);
        if n % 4 != 0 { total += queue.pop_front().unwrap(); }
    }
    total
}

fn heap_queue(size: i64) -> i64 {
    let (mut heap, mut total) = (BinaryHeap::new(), 0);
    for n in 0..size / 2 { heap.push(scattered(n)); }
    while let Some(top) = heap.pop() { total = (total * 3 + top) % 1_000_003; }
    total
}

fn timed(name: &str, operation: fn(i64) -> i64) {
    let size = std::env::args().nth(1).unwrap().parse().unwrap();
    let started = unsafe { clock() };
    let checksum = std::hint::black_box(operation(size));
    println!("{} {} {}", name, checksum, unsafe { clock() } - started);
}

fn main() {
    timed("vec_push_pop", vec_push_pop);
    timed("vec_index", vec_index);
    timed("vec_sort_search", vec_sort_search);
    timed("vec_sort_by", vec_sort_by);
    timed("vec_edit", vec_edit);
    timed("map_integers", map_integers);
    timed("map_words", map_words);
    timed("map_churn", map_churn);
    timed("map_groups", map_groups);
    timed("set_pairs", set_pairs);
    timed("set_algebra", set_algebra);
    timed("string_build", string_build);
    timed("string_pop", string_pop);
    timed("str_chars", str_chars);
    timed("str_split_join", str_split_join);
    timed("str_search", str_search);
    timed("str_numbers", str_numbers);
    timed("bytes_build_decode", bytes_build_decode);
    timed("box_list", box_list);
    timed("deque_queue", deque_queue);
    timed("heap_queue", heap_queue);
}
