// As user_lines.cpp, for Rust.
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

extern "C" {
    fn mmap(at: usize, size: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> *mut u8;
}

const READ_WRITE: i32 = 3;
const PRIVATE_ANONYMOUS: i32 = 0x22;

#[inline(never)]
fn fresh<T>(label: &str) -> &'static mut [T] {
    unsafe {
        let page = mmap(0, 4096, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
        println!("{} {:p}", label, page);
        std::slice::from_raw_parts_mut(page.cast(), black_box(256))
    }
}

#[inline(always)]
fn count_in(counter: &AtomicU64) -> u64 {
    counter.fetch_add(1, Ordering::SeqCst) // site: helper
}

fn main() {
    black_box(count_in(&fresh("helper")[0]));
    black_box(fresh::<AtomicU64>("first")[0].swap(1, Ordering::SeqCst)); // site: first
    black_box(fresh::<u64>("algorithm").binary_search(&1).is_ok()); // site: algorithm
    black_box(fresh::<u8>("called")).fill(1); // site: called
    black_box(0);
}
