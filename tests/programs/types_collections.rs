//! A vector of structs, boxes and a B-tree, each read by a function of its own.
use std::collections::BTreeMap;

const COUNT: u64 = 200_000;

#[repr(C)]
struct Body {
    position: [f64; 7],
    mass: u64,
    velocity: [f64; 8],
}

/// Hides a value from the optimiser, in compilers that lack `hint::black_box`.
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn weigh(bodies: &[Body]) -> u64 {
    bodies.iter().map(|body| body.mass).sum()
}

#[inline(never)]
fn look_up(ages: &BTreeMap<u64, u32>, seed: u64) -> u64 {
    (0..COUNT).map(|i| ages[&(i * seed % COUNT)] as u64).sum()
}

fn main() {
    let mut bodies = Vec::new();
    let mut ages = BTreeMap::new();
    for i in 0..COUNT {
        let body = Body { position: [0.0; 7], mass: i, velocity: [0.0; 8] };
        bodies.push(body); // site: bodies
        ages.insert(i * 7919 % COUNT, i as u32); // site: ages
    }
    for pass in 0..200 {
        black_box(weigh(black_box(&bodies)));
        if pass % 20 == 0 {
            black_box(look_up(&ages, 7919 + pass));
        }
    }
}
