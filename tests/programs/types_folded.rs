// Two functions that rustc merges, over different types. Each call makes a page fault, and the
// program prints its address with the type and member that it is for.
use std::hint::black_box;

#[derive(Clone, Copy)]
#[repr(C)]
struct Boat {
    keel: u64,
    mast: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Cart {
    axle: u64,
    wheel: u64,
}

extern "C" {
    fn madvise(address: usize, length: usize, advice: i32) -> i32;
}

#[inline(never)]
fn expect(address: usize, names: &str) {
    const MADV_DONTNEED: i32 = 4;
    println!("{address:#x} {names}");
    unsafe { madvise(address & !4095, 4096, MADV_DONTNEED) };
}

#[inline(never)]
fn touch_boat(boats: &mut [Boat], i: usize) {
    if let Some(boat) = boats.get_mut(i) {
        boat.mast = 1;
    }
}

#[inline(never)]
fn touch_cart(carts: &mut [Cart], i: usize) {
    if let Some(cart) = carts.get_mut(i) {
        cart.wheel = 1;
    }
}

#[inline(never)]
fn visit(boats: &mut [Boat], carts: &mut [Cart], i: usize) {
    expect(boats.as_ptr() as usize + 16 * i + 8, "types_folded::Boat mast");
    touch_boat(boats, i);
    expect(carts.as_ptr() as usize + 16 * i + 8, "types_folded::Cart wheel");
    touch_cart(carts, i);
    black_box((boats, carts));
}

fn main() {
    let mut boats = vec![Boat { keel: 1, mast: 2 }; black_box(1024)];
    let mut carts = vec![Cart { axle: 3, wheel: 4 }; black_box(1024)];
    visit(black_box(&mut boats), black_box(&mut carts), black_box(512));
}
