use std::collections::HashMap;

fn work(size: i64) {
    let mut counts: HashMap<String, i64> = HashMap::new();
    let mut marked = 0;
    for round in 0..size {
        let mut text = String::new();
        for n in 0..1000 {
            text.push_str(&format!("word{} ", (n * n + round) % 997));
        }
        for word in text.split(' ') {
            if word.contains("77") {
                marked += 1;
            }
            match counts.get_mut(word) {
                Some(count) => *count += 1,
                None => drop(counts.insert(word.to_string(), 1)),
            }
        }
    }
    println!("{} {marked}", counts.len());
}
