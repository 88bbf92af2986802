//! What kernels cannot have is an error on its own line. `tests/ui/` shows how rustc presents such errors.

/// Asserts that a kernel with this body, on line 2, and these items, on line 4, has an error with this text on `line`.
#[track_caller]
fn refused(body: &str, items: &str, line: usize, text: &str) {
    let source = format!(
        "#[kernel(workgroup_size = 8)] fn run(n: u32, data: &mut [u32], cell: &AtomicU32) {{\n{body}\n}}\n{items}"
    );
    let errors = kernel_compiler::compile_source(&source).err().unwrap_or_else(|| panic!("this compiles: {body}"));
    let found = (errors[0].span.start().line, &errors[0].message);
    assert!(found.0 == line && found.1.contains(text), "{body}: {found:?}");
}

#[test]
fn what_a_gpu_cannot_do() {
    for (body, text) in [
        ("let v = vec![n];", "heap"),
        ("let v = Box::new(n);", "heap"),
        ("let s = format!(\"{n}\");", "heap"),
        ("let f: &dyn Fn(u32) -> u32 = &|x| x;", "`dyn`"),
        ("let f: fn(u32) -> u32 = |x| x;", "function pointers"),
        ("let f = if n > 1 { u32::min } else { u32::max }; data[0] = f(n, 2);", "choose between functions"),
        ("let p = &raw const n;", "raw pointers"),
        ("let flag: bool = unsafe { core::mem::transmute(n as u8) };", "transmute"),
        ("data[0] = unsafe { core::mem::transmute((n as u16, 0u16)) };", "transmute"),
        ("static mut COUNT: u32 = 0;", "mutable statics"),
        ("union Bits { a: u32 }", "unions"),
        ("struct Guard; impl Drop for Guard { fn drop(&mut self) {} }", "destructors"),
        ("let c = c\"c\";", "C strings"),
        ("for c in 'a'..='z' {}", "a range of `char`"),
        ("let later = async { n };", "`async`"),
        ("data[0] = square!(n);", "`square!`"),
        ("core::hint::spin_loop();", "standard library"),
        ("let half = 0.5; data[0] = half as u32;", "suffix"),
        ("cell.store(n, Ordering::SeqCst);", "Relaxed"),
        ("for i in 0..n { shared::<u32>(); }", "in a loop"),
        ("#[repr(C, align(16))] struct Wide(f32); data[0] = size_of::<Wide>() as u32;", "padding"),
        ("let local = AtomicU32::new(n); local.load(Relaxed);", "`new`"),
        ("cooperative::A::<f32, 8, 12>::zero();", "8 or 16"),
    ] {
        refused(body, "", 2, text);
    }
    refused("data[0] = fall(n);", "fn fall(n: u32) -> u32 { if n == 0 { 0 } else { fall(n - 1) } }", 4, "loop");
}

#[test]
fn elements_with_no_portable_bytes() {
    for element in ["usize", "[isize; 2]"] {
        let source = format!("#[kernel(workgroup_size = 8)] fn run(data: &[{element}]) {{}}");
        let errors = kernel_compiler::compile_source(&source).unwrap_err();
        assert!(errors[0].message.contains("bytes are the same everywhere"), "{errors:?}");
    }
}

#[test]
fn a_write_to_an_input() {
    let source = "#[kernel(workgroup_size = 8)] fn run(input: &[u32]) { input[0] = 1; }";
    let errors = kernel_compiler::compile_source(source).unwrap_err();
    assert!(errors[0].message.contains("`input` is behind a `&`"), "{errors:?}");
}

#[test]
fn casts_to_narrower_numbers() {
    refused("data[0] = bytemuck::cast_slice::<u32, u8>(&[n])[1] as u32;", "", 2, "narrower");
}

#[test]
fn closures_whose_captures_cannot_be_followed() {
    let items = "struct Seal(u32); fn open(seal: Seal) -> u32 { seal.0 } \
        impl Clone for Seal { fn clone(&self) -> Self { Seal(0) } }";
    let reassigned = "let mut seal = Seal(n); let f = || { seal.0 += 1; open(seal) }; seal = Seal(1); data[0] = f();";
    refused(reassigned, items, 2, "write `move`");
    let cloned = "let seal = Seal(n); data[0] = (0..n).map(move |x| x + seal.0).clone().sum::<u32>();";
    refused(cloned, items, 2, "clones a closure");
}

#[test]
fn kernels_past_the_limits() {
    refused(&format!("data[0] = n{};", " + n".repeat(500)), "", 2, "400 deep");
    refused("let a = [n; 5000]; let b = a; data[0] = b[n as usize];", "", 2, "4096");
    refused("let mut a = [n; 20000]; data[0] = a[n as usize];", "", 2, "65536");
    refused(&format!("data[0] = {}n{};", "(".repeat(70), ")".repeat(70)), "", 2, "64 deep");
    let doubling: String =
        (1..30).map(|i| format!("fn f{i}(n: u32) -> u32 {{ f{0}(n) ^ f{0}(n + 1) }}", i - 1)).collect();
    refused("data[0] = f29(n);", &format!("fn f0(n: u32) -> u32 {{ n }} {doubling}"), 4, "200000");
    let doubling = |parameter: &str| -> String {
        (1..40).map(|i| format!("type T{i}{parameter} = (T{0}{parameter}, T{0}{parameter});", i - 1)).collect()
    };
    refused("let x: Option<T39> = None;", &format!("type T0 = u32; {}", doubling("")), 4, "4096 parts");
    refused("let x: Option<T39<u32>> = None;", &format!("type T0<A> = A; {}", doubling("<A>")), 4, "4096 parts");
    let layers: String = (1..40).map(|i| format!("type T{i}<A> = T{0}<T{0}<A>>;", i - 1)).collect();
    refused("let x: T39<u32> = n;", &format!("type T0<A> = A; {layers}"), 4, "aliases");
    refused("grow(n);", "fn grow<T: Copy>(x: T) { grow((x, x)) }", 4, "4096 parts");
    refused(&format!("let x = n; {}", "let x = (x, x);".repeat(40)), "", 2, "4096 parts");
}

#[test]
fn more_outside_items_than_a_chain_of_macros_can_hold() {
    let expansion = |count: usize| {
        let calls: String = (0..count).map(|i| format!("helper_{i}();")).collect();
        let function = format!("fn caller() {{ {calls} }}").parse().unwrap();
        kernel_compiler::device(Default::default(), function).to_string()
    };
    assert!(!expansion(110).contains("compile_error"));
    assert!(expansion(111).contains("more than 110 device items"));
}

#[test]
fn macros_that_never_end() {
    for (rule, text) in [
        ("($($x:tt)*) => { grow!($($x)* $($x)*) }", "too much code"),
        ("($x:tt) => { grow!(($x, $x)) }", "128 deep"),
        ("($x:tt) => { grow!($x) }", "128 deep"),
        ("($x:tt) => { ((grow!($x))) }", "64 deep"),
    ] {
        let function = format!("fn f(n: u32) {{ macro_rules! grow {{ {rule} }} grow!(n); }}").parse().unwrap();
        assert!(kernel_compiler::device(Default::default(), function).to_string().contains(text), "{rule}");
    }
}
