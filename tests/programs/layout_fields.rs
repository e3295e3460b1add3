//! A struct whose fields the compiler reorders, an enum, and a loop over a fat `repr(C)` struct.
use std::cell::Cell;

/// Hides a value from the optimiser, in compilers that lack `hint::black_box`.
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[allow(dead_code)]
#[derive(Clone)]
enum Shape {
    Dot,
    Circle(f64),
    Rectangle { width: u32, height: u32 },
}

#[allow(dead_code)]
struct Mixed {
    small: u8,
    large: u64,
    middle: u16,
    shape: Shape,
}

#[repr(C)]
#[derive(Clone)]
struct Body {
    mass: f64,
    history: [f64; 30],
    speed: Cell<f64>,
}

#[inline(never)]
fn momentum(bodies: &[Body]) -> f64 {
    bodies.iter().map(|body| body.mass * body.speed.get()).sum()
}

fn main() {
    let mixed = Mixed { small: 1, large: 2, middle: 3, shape: Shape::Circle(1.0) };
    black_box(&mixed);
    let bodies = vec![Body { mass: 1.0, history: [0.0; 30], speed: Cell::new(2.0) }; 50000];
    for _ in 0..3000 {
        black_box(momentum(black_box(&bodies)));
    }
}
