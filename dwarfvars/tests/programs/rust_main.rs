//! Rust's structs, tuples, enums and wrappers. See expect.h.
use std::cell::UnsafeCell;
use std::ffi::CString;
use std::mem::{size_of, ManuallyDrop, MaybeUninit};
use std::os::raw::c_char;
use std::ptr::NonNull;

extern "C" {
    fn expect_data(
        address: *const u8,
        width: usize,
        path: *const c_char,
        type_name: *const c_char,
        function: *const c_char,
    );
}

macro_rules! expect {
    ($data:expr, $path:expr, $type_name:expr) => {{
        let (address, width) = place_of($data);
        let texts = [$path, $type_name, "rust_main::run"].map(|text| CString::new(text).unwrap());
        unsafe { expect_data(address, width, texts[0].as_ptr(), texts[1].as_ptr(), texts[2].as_ptr()) };
    }};
}

fn place_of<T>(data: *const T) -> (*const u8, usize) {
    (data.cast(), size_of::<T>())
}

#[derive(Clone, Copy)]
struct Particle {
    alive: bool,
    position: [f64; 3],
    pair: (u16, u32),
}

struct Wrapped {
    spare: MaybeUninit<Particle>,
    kept: ManuallyDrop<Particle>,
    shared: UnsafeCell<Particle>,
    link: NonNull<Particle>,
}

#[allow(dead_code)]
#[repr(u64)]
enum Shape {
    Circle { radius: f64 },
    Square { side: f64, angle: f64 },
    Nothing,
}

static TABLE: [(u8, u64); 2] = [(1, 2), (3, 4)];

#[no_mangle]
pub extern "C" fn run() {
    let particle = Particle { alive: true, position: [0.0; 3], pair: (1, 2) };
    let mut swarm = [particle; 8];
    expect!(&mut swarm[5].position[2], "swarm[5].position[2]", "rust_main::Particle");
    expect!(&swarm[1].pair.1, "swarm[1].pair.1", "rust_main::Particle");

    let wrapped = Wrapped {
        spare: MaybeUninit::new(swarm[0]),
        kept: ManuallyDrop::new(particle),
        shared: UnsafeCell::new(particle),
        link: NonNull::from(&swarm[0]),
    };
    let (spare, shared) = unsafe { (&*wrapped.spare.as_ptr(), &*wrapped.shared.get()) };
    expect!(&spare.alive, "wrapped.spare.alive", "rust_main::Wrapped");
    expect!(&wrapped.kept.pair.0, "wrapped.kept.pair.0", "rust_main::Wrapped");
    expect!(&shared.position[0], "wrapped.shared.position[0]", "rust_main::Wrapped");
    expect!(&wrapped.link, "wrapped.link", "rust_main::Wrapped");

    let mut shape = Shape::Square { side: 1.0, angle: 2.0 };
    let words = (&mut shape as *mut Shape).cast::<u64>();
    expect!(words, "shape.(discriminant)", "rust_main::Shape");
    expect!(words.wrapping_add(1), "shape.Circle|Square", "rust_main::Shape");
    expect!(words.wrapping_add(2), "shape.Square.angle", "rust_main::Shape");

    let mut next = Some(&particle);
    expect!(&mut next, "next.Some.0", "core::option::Option<&rust_main::Particle>");

    let (address, width) = place_of(&TABLE[1].1);
    let (path, type_name) = (b"rust_main::TABLE[1].1\0", b"(u8, u64)\0");
    unsafe { expect_data(address, width, path.as_ptr().cast(), type_name.as_ptr().cast(), std::ptr::null()) };
}
