// Rust's collections. touch() is that of heap_touch.h.
use std::collections::{BTreeMap, HashMap};

extern "C" {
    fn madvise(start: *mut u8, size: usize, advice: i32) -> i32;
}

const PAGE: usize = 4096;
const MADV_DONTNEED: i32 = 4;

#[derive(Clone, Default)]
struct Particle {
    position: [f64; 3],
    mass: f64,
}

#[inline(never)]
unsafe fn load_byte(address: *const u8) {
    std::ptr::read_volatile(address);
}

#[inline(never)]
fn touch<T>(label: &str, place: &T) {
    let address = place as *const T as usize;
    let page = (address - address % PAGE) as *mut u8;
    let mut saved = [0u8; PAGE];
    unsafe {
        page.copy_to(saved.as_mut_ptr(), PAGE);
        assert_eq!(madvise(page, PAGE, MADV_DONTNEED), 0);
        load_byte(address as *const u8);
        page.copy_from(saved.as_ptr(), PAGE);
    }
    println!("{} {} {:#x}", label, std::process::id(), address);
}

#[inline(never)]
fn fill_collections(count: usize) {
    let filled = vec![Particle::default(); count]; /* site: filled */
    let collected: Vec<usize> = (0..count).collect(); /* site: collected */
    let boxed = Box::new(Particle::default()); /* site: boxed */
    let mut pushed = Vec::new();
    let mut tree = BTreeMap::new();
    let mut table = HashMap::new();
    for key in 0..count {
        pushed.push(Particle::default()); /* site: pushed */
        tree.insert(key, Particle::default()); /* site: tree */
        table.insert(key, key); /* site: table */
    }
    for key in (0..count).step_by(100) {
        touch("filled", &filled[key].position);
        touch("collected", &collected[key]);
        touch("pushed", &pushed[key].mass);
        touch("tree", &tree[&key]);
        touch("table", &table[&key]);
    }
    touch("boxed", &*boxed);
}

fn main() {
    fill_collections(1000 * std::env::args().count());
}
