// Numbers as bytes.

fn little_endian_bytes<T, const N: usize>(value: T) -> [u8; N] {
    array_from_fn(|position: usize| (value >> (8 * position)) as u8)
}

fn from_little_endian<T, const N: usize>(bytes: [u8; N]) -> T {
    let mut value: T = 0;
    for position in 0..N {
        value |= (bytes[position] as T) << (8 * position);
    }
    value
}

impl u8 {
    fn to_le_bytes(self) -> [u8; 1] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 1] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 1] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 1]) -> u8 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 1]) -> u8 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 1]) -> u8 { u8::from_le_bytes(bytes).swap_bytes() }
}

impl i8 {
    fn to_le_bytes(self) -> [u8; 1] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 1] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 1] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 1]) -> i8 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 1]) -> i8 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 1]) -> i8 { i8::from_le_bytes(bytes).swap_bytes() }
}

impl u16 {
    fn to_le_bytes(self) -> [u8; 2] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 2] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 2] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 2]) -> u16 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 2]) -> u16 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 2]) -> u16 { u16::from_le_bytes(bytes).swap_bytes() }
}

impl i16 {
    fn to_le_bytes(self) -> [u8; 2] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 2] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 2] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 2]) -> i16 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 2]) -> i16 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 2]) -> i16 { i16::from_le_bytes(bytes).swap_bytes() }
}

impl u32 {
    fn to_le_bytes(self) -> [u8; 4] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 4] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 4] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 4]) -> u32 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 4]) -> u32 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 4]) -> u32 { u32::from_le_bytes(bytes).swap_bytes() }
}

impl i32 {
    fn to_le_bytes(self) -> [u8; 4] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 4] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 4] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 4]) -> i32 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 4]) -> i32 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 4]) -> i32 { i32::from_le_bytes(bytes).swap_bytes() }
}

impl u64 {
    fn to_le_bytes(self) -> [u8; 8] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 8] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 8] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 8]) -> u64 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 8]) -> u64 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 8]) -> u64 { u64::from_le_bytes(bytes).swap_bytes() }
}

impl usize {
    fn to_le_bytes(self) -> [u8; 8] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 8] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 8] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 8]) -> usize { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 8]) -> usize { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 8]) -> usize { usize::from_le_bytes(bytes).swap_bytes() }
}

impl i64 {
    fn to_le_bytes(self) -> [u8; 8] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 8] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 8] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 8]) -> i64 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 8]) -> i64 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 8]) -> i64 { i64::from_le_bytes(bytes).swap_bytes() }
}

impl isize {
    fn to_le_bytes(self) -> [u8; 8] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 8] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 8] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 8]) -> isize { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 8]) -> isize { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 8]) -> isize { isize::from_le_bytes(bytes).swap_bytes() }
}

impl u128 {
    fn to_le_bytes(self) -> [u8; 16] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 16] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 16] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 16]) -> u128 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 16]) -> u128 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 16]) -> u128 { u128::from_le_bytes(bytes).swap_bytes() }
}

impl i128 {
    fn to_le_bytes(self) -> [u8; 16] { little_endian_bytes(self) }
    fn to_ne_bytes(self) -> [u8; 16] { little_endian_bytes(self) }
    fn to_be_bytes(self) -> [u8; 16] { little_endian_bytes(self.swap_bytes()) }
    fn from_le_bytes(bytes: [u8; 16]) -> i128 { from_little_endian(bytes) }
    fn from_ne_bytes(bytes: [u8; 16]) -> i128 { from_little_endian(bytes) }
    fn from_be_bytes(bytes: [u8; 16]) -> i128 { i128::from_le_bytes(bytes).swap_bytes() }
}

impl f32 {
    fn to_le_bytes(self) -> [u8; 4] { self.to_bits().to_le_bytes() }
    fn to_ne_bytes(self) -> [u8; 4] { self.to_bits().to_ne_bytes() }
    fn to_be_bytes(self) -> [u8; 4] { self.to_bits().to_be_bytes() }
    fn from_le_bytes(bytes: [u8; 4]) -> f32 { f32::from_bits(u32::from_le_bytes(bytes)) }
    fn from_ne_bytes(bytes: [u8; 4]) -> f32 { f32::from_bits(u32::from_ne_bytes(bytes)) }
    fn from_be_bytes(bytes: [u8; 4]) -> f32 { f32::from_bits(u32::from_be_bytes(bytes)) }
}

impl f64 {
    fn to_le_bytes(self) -> [u8; 8] { self.to_bits().to_le_bytes() }
    fn to_ne_bytes(self) -> [u8; 8] { self.to_bits().to_ne_bytes() }
    fn to_be_bytes(self) -> [u8; 8] { self.to_bits().to_be_bytes() }
    fn from_le_bytes(bytes: [u8; 8]) -> f64 { f64::from_bits(u64::from_le_bytes(bytes)) }
    fn from_ne_bytes(bytes: [u8; 8]) -> f64 { f64::from_bits(u64::from_ne_bytes(bytes)) }
    fn from_be_bytes(bytes: [u8; 8]) -> f64 { f64::from_bits(u64::from_be_bytes(bytes)) }
}

impl u8 {
    fn is_ascii(&self) -> bool { *self < 128 }
    fn is_ascii_digit(&self) -> bool { *self - b'0' < 10 }
    fn is_ascii_lowercase(&self) -> bool { *self - b'a' < 26 }
    fn is_ascii_uppercase(&self) -> bool { *self - b'A' < 26 }
    fn is_ascii_alphabetic(&self) -> bool { (*self | 0x20) - b'a' < 26 }
    fn is_ascii_alphanumeric(&self) -> bool { self.is_ascii_alphabetic() | self.is_ascii_digit() }
    fn is_ascii_hexdigit(&self) -> bool { self.is_ascii_digit() | ((*self | 0x20) - b'a' < 6) }
    fn is_ascii_whitespace(&self) -> bool { matches!(*self, b' ' | b'\t' | b'\n' | 0x0c | b'\r') }
    fn to_ascii_lowercase(&self) -> u8 { *self | select(self.is_ascii_uppercase(), 0x20, 0) }
    fn to_ascii_uppercase(&self) -> u8 { *self ^ select(self.is_ascii_lowercase(), 0x20, 0) }
}
