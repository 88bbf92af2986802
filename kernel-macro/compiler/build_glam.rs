//! The part of `build.rs` that gathers glam's files of the library, and writes those that follow from them.

use quote::ToTokens;

/// A file's name and its text.
type File = (&'static str, String);

const FILES: &str =
    "glam_simd glam_vectors glam_conversions glam_operators glam_matrices glam_quaternions glam_euler glam_aligned";

/// What changes between a file for `f32` and its copy for `f64`.
const F64_NAMES: &str = "f32:f64 0f32:0f64 Vec2:DVec2 Vec3:DVec3 Vec4:DVec4 vec2:dvec2 vec3:dvec3 vec4:dvec4 Mat2:DMat2 \
    Mat3:DMat3 Mat4:DMat4 Quat:DQuat quat:dquat SquareMatrix:DSquareMatrix minors_of_rows:minors_of_f64_rows \
    builtin_is_glam_backend:is_f64_backend";

pub fn files(read: impl Fn(&'static str) -> File) -> Vec<File> {
    let older = std::env::var_os("CARGO_FEATURE_GLAM_0_33").map(|_| "glam_0_33");
    let mut files: Vec<_> =
        older.into_iter().chain(FILES.split_whitespace()).map(&read).chain([("swizzles", swizzles())]).collect();
    let text_of = |names: &[&str]| {
        String::from_iter(files.iter().filter(|(name, _)| names.contains(name)).map(|(_, text)| text.as_str()))
    };
    let doubles = renamed(&text_of(&["glam_matrices", "glam_quaternions"]), F64_NAMES);
    let aligned =
        renamed(&impls_of_vector3(&text_of(&["glam_vectors", "glam_conversions", "swizzles"])), "Vector3:Vector3A");
    files.extend([("the f64 types", doubles), ("the impls of Vector3A", aligned)]);
    files
}

/// Replaces whole words. `pairs` lists each as `old:new`.
fn renamed(text: &str, pairs: &str) -> String {
    let is_between_words = |character: char| !character.is_alphanumeric() && character != '_';
    let rename = |piece: &str| {
        let word = piece.trim_end_matches(is_between_words);
        let new = pairs.split_whitespace().find_map(|pair| pair.strip_prefix(word)?.strip_prefix(':'));
        format!("{}{}", new.unwrap_or(word), &piece[word.len()..])
    };
    text.split_inclusive(is_between_words).map(rename).collect()
}

/// Each `impl` that has `Vector3` in its header.
fn impls_of_vector3(text: &str) -> String {
    let items = syn::parse_file(text).expect("the library parses").items.into_iter();
    let impls = items.filter(|item| matches!(item, syn::Item::Impl(_))).map(|item| item.to_token_stream().to_string());
    impls.filter(|text| text.split('{').next().is_some_and(|header| header.contains("Vector3"))).collect()
}

/// The library's text for each of glam's swizzles, such as `zx` and `xxyy`.
fn swizzles() -> String {
    let mut text = String::new();
    for axes in [&["x", "y"][..], &["x", "y", "z"], &["x", "y", "z", "w"]] {
        text += &format!("impl<T> Vector{}<T> {{\n", axes.len());
        for len in 2..=4 {
            for number in 0..axes.len().pow(len) {
                let picks: Vec<_> = (0..len).map(|i| axes[number / axes.len().pow(i) % axes.len()]).collect();
                let (name, fields) = (picks.concat(), picks.join(", self."));
                text += &format!("    fn {name}(self) -> Vector{len}<T> {{ Vector{len}::new(self.{fields}) }}\n");
            }
        }
        text += "}\n";
    }
    text
}
