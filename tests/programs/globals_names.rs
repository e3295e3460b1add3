// Faults in a static whose symbol is mangled, and prints it as globals.h does.
mod shop {
    pub static mut ORDERS: [u8; 1 << 20] = [0; 1 << 20];

    #[inline(never)]
    pub fn restock() {
        unsafe {
            let place = (std::ptr::addr_of_mut!(ORDERS) as *mut u8).add(0x80008);
            println!("static {} {:p}", std::process::id(), place);
            place.write_volatile(1);
        }
    }
}

fn main() {
    shop::restock();
}
