// As holders_scenes.cpp, for Rust.
use std::collections::HashMap;
use std::hint::black_box;

extern "C" {
    fn fork() -> i32;
    fn waitpid(pid: i32, status: *mut i32, options: i32) -> i32;
    fn _exit(status: i32) -> !;
}

const COUNT: usize = 4096;

struct Row {
    id: u64,
    cells: Vec<u64>,
}

struct World {
    heights: Vec<u64>,
    rows: Vec<Row>,
    spare: Option<Box<Row>>,
    index: HashMap<u64, [u64; 512]>,
}

#[inline(never)]
fn protect() {
    unsafe {
        let child = fork();
        if child == 0 {
            _exit(0);
        }
        waitpid(child, std::ptr::null_mut(), 0);
    }
}

#[inline(always)]
fn fill(to: &mut [u64], mark: u64) {
    let mut i = 0;
    while i < to.len() {
        to[i] += mark;
        i += 512;
    }
}

#[inline(never)]
fn zeros() -> Vec<u64> {
    vec![0; black_box(COUNT)]
}

#[inline(never)]
fn in_slice(values: &mut [u64]) {
    fill(values, 1)
}

#[inline(never)]
fn in_member(w: &mut World) {
    fill(&mut w.heights, 2)
}

#[inline(never)]
fn in_element(w: &mut World, i: usize) {
    let id = w.rows[i].id;
    fill(&mut w.rows[i].cells, id)
}

#[inline(never)]
fn in_option(w: &mut World) {
    if let Some(row) = &mut w.spare {
        fill(&mut row.cells, 4)
    }
}

#[inline(never)]
fn in_map(w: &mut World) {
    for value in w.index.values_mut() {
        value[0] += 1;
    }
}

fn main() {
    let mut ranks = zeros();
    let mut world = Box::new(World {
        heights: zeros(),
        rows: vec![Row { id: 3, cells: zeros() }],
        spare: Some(Box::new(Row { id: 4, cells: zeros() })),
        index: (0..8).map(|key| (key, [0; 512])).collect(),
    });
    protect();
    in_slice(&mut ranks);
    protect();
    in_member(&mut world);
    protect();
    in_element(&mut world, black_box(0));
    protect();
    in_option(&mut world);
    protect();
    in_map(&mut world);
    black_box((&ranks, &world));
}
