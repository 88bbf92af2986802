//! Kernels print what Rust would, on every device, within a bound.

use crate::run;
use kernel_core::Launch;
use kernel_core::glam::{IVec2, Mat2, Mat3, Mat4, Quat, UVec4, Vec2, Vec3, Vec4};
use kernel_core::prelude::*;
use kernel_workspace::{devices, devices_with};
use std::fmt::Write;
use std::sync::{Arc, Mutex};

fn output(device: &Device, workgroups: usize, launch: Launch<'_>) -> (String, kernel_core::Result<()>) {
    let text = Arc::new(Mutex::new(String::new()));
    let sink = text.clone();
    device.on_print(move |printed| sink.lock().unwrap().push_str(printed));
    let result = run(device, workgroups, launch);
    (std::mem::take(&mut text.lock().unwrap()), result)
}

/// Defines a kernel that prints each line, and a function that has rustc format the same.
macro_rules! both {
    ($kernel:ident, $native:ident, ($($name:ident: $ty:ty),*), $(($($line:tt)*))*) => {
        #[kernel(workgroup_size = 1)]
        fn $kernel($($name: $ty),*) {
            $(println!($($line)*);)*
        }

        fn $native($($name: $ty),*) -> String {
            let mut text = String::new();
            $(writeln!(text, $($line)*).unwrap();)*
            text
        }
    };
}

both!(print_scalars, format_scalars, (u: u32, i: i32, x: f32, small: i8, h: f16, b: bool),
    ("plain {{text}} é")
    ("{} {} {} {} {} {}", u, i, x, small, h, b)
    ("{u:?} {i:?} {x:?} {small:?} {h:?} {b:?}")
    ("[{u:12}] [{i:<12}] [{x:^14.2}] [{small:*>+6}] [{b:>7}] [{i:012}] [{h:8.1}]")
    ("{u:x} {u:#X} {i:#034b} {small:#x} {small:o} {x:e} {x:.1E} {u:e}")
    ("{1} {0} {1} {name}", u as usize, u as u8, name = i as i16)
    ("{} {:?} {}", 1.5f32, "a \"str\"", "text")
);

#[test]
fn scalars_print_as_in_rust() {
    let rows = [(0, 0, -0.0, 0, false), (u32::MAX, i32::MIN, 1e21, -128, true), (255, -7, 0.1, 99, true)];
    for device in devices() {
        for (u, i, x, small, b) in
            rows.into_iter().chain([(1, 1, f32::NAN, -1, false), (2, 2, f32::INFINITY, 1, false)])
        {
            let h = f16::from_f32(x);
            let expected = format_scalars(u, i, x, small, h, b);
            assert_eq!(output(&device, 1, print_scalars(u, i, x, small, h, b)), (expected, Ok(())), "on {device}");
        }
    }
}

#[device]
#[derive(Clone, Copy, Debug)]
struct Point {
    x: f32,
    tags: [u8; 2],
}

#[device]
#[derive(Clone, Copy, Debug)]
enum Shape {
    Empty,
    Circle(f32),
    Box { width: u32, height: u32 },
}

both!(print_compounds, format_compounds, (grid: [[i32; 2]; 2], point: Point, shape: Shape, maybe: Option<u32>),
    ("{grid:?} {grid:4?} {grid:02x?}")
    ("{point:?} {:.2?} {:?} {:?}", (point.x, 1u32), (point.tags,), [0u32; 0])
    ("{shape:?} {maybe:?}")
    ("{grid:#?} {point:#?} {shape:#?} {maybe:#?}")
    ("{:#?} {:#x?} {:#>3?}", ((), (1u32,), [0u32; 0], 1..2u32), grid, grid)
);

#[test]
fn arrays_structs_and_enums_print_as_in_rust() {
    let (grid, point) = ([[1, -2], [30, 400]], Point { x: 2.5, tags: [0, 255] });
    let shapes = [(Shape::Empty, None), (Shape::Circle(0.5), Some(3)), (Shape::Box { width: 2, height: 9 }, None)];
    for device in devices() {
        for (shape, maybe) in shapes {
            let expected = format_compounds(grid, point, shape, maybe);
            assert_eq!(output(&device, 1, print_compounds(grid, point, shape, maybe)), (expected, Ok(())));
        }
    }
}

both!(print_wide, format_wide, (u: u64, i: i64, x: f64), ("{u} {u:#x} {i:+} {i:x} {x} {x:.3e}"));

#[test]
fn wide_scalars_print_as_in_rust() {
    use kernel_core::wgpu::Features;
    let (u, i, x) = (u64::MAX - 1, i64::MIN + 5, std::f64::consts::PI);
    for device in devices_with(Features::SHADER_INT64 | Features::SHADER_F64) {
        assert_eq!(output(&device, 1, print_wide(u, i, x)), (format_wide(u, i, x), Ok(())));
    }
}

#[kernel(workgroup_size = 64)]
fn chatter(lines: u32) {
    for line in 0..lines {
        println!("{} {line}", global_id().x);
    }
}

#[test]
fn each_invocation_prints_in_its_own_order() {
    for device in devices() {
        let mut next = [0; 192];
        for line in output(&device, 3, chatter(4)).0.lines() {
            let (invocation, line) = line.split_once(' ').unwrap();
            let next = &mut next[invocation.parse::<usize>().unwrap()];
            assert_eq!(line.parse(), Ok(*next));
            *next += 1;
        }
        assert_eq!(next, [4; 192]);
    }
}

#[test]
fn output_is_bounded_and_says_how_much_was_dropped() {
    for device in devices() {
        let (text, result) = output(&device, 64, chatter(64));
        let (kept, notice) = text.trim_end().rsplit_once('\n').unwrap();
        let dropped = 64 * 64 * 64 - kept.lines().count();
        assert_eq!(notice, format!("[kernel `chatter` printed too much: {dropped} more messages were dropped]"));
        assert!(result.is_ok() && kept.len() <= 1 << 20);
    }
}

#[kernel(workgroup_size = 1)]
fn last_words(x: u32) {
    print!("x is ");
    println!("{x}");
    assert!(x == 0);
    println!("never shown");
}

#[test]
fn what_is_printed_before_a_panic_is_kept() {
    for device in devices() {
        let (text, result) = output(&device, 1, last_words(4));
        assert_eq!((&*text, result.is_err()), ("x is 4\n", true), "on {device}");
    }
}

both!(print_vectors, format_vectors, (x: f32, i: i32),
    ("{0} {0:.2} {0:>20} {0:?} {0:.1?} {0:#?}", Vec3::new(x, 0.25, -x))
    ("{} {:?}", Vec4::splat(x), Some(Vec2::new(x, 1.0)))
    ("{0} {0:.2} {0:?} {0:4x?} {1:?}", IVec2::new(i, -i), UVec4::splat(i as u32))
    ("{0} {0:.1} {0:?} {0:#?}", Quat::IDENTITY * x)
    ("{0} {0:?} [{0:3}] [{0:*^4}] [{0:>03}] [{0:2.0}] [{0:5?}] {1:?} {2}", x as u8 as char, ['é', '\n', '\''], 1u64 << 40)
    ("{0} {0:.1} {0:?} {0:#?}", Mat2::IDENTITY * x)
    ("{0} {0:?} {1:?}", Mat3::IDENTITY * x, Mat4::IDENTITY * x)
);

#[test]
fn vectors_and_matrices_print_as_in_glam() {
    for device in devices() {
        let (text, result) = output(&device, 1, print_vectors(1.625, 27));
        result.unwrap();
        assert_eq!(text, format_vectors(1.625, 27));
    }
}
