// `char`, without the methods that need Unicode's tables.

impl char {
    const MIN: char = '\0';
    const MAX: char = '\u{10ffff}';
    const REPLACEMENT_CHARACTER: char = '\u{fffd}';
    // The surrogates are no characters.
    fn from_u32(code: u32) -> Option<char> {
        ((code <= 0x10ffff) & (code - 0xd800 >= 0x800)).then_some(relabel::<u32, char>(code))
    }
    fn from_digit(digit: u32, radix: u32) -> Option<char> {
        assert!(radix <= 36, "a radix is at most 36, and this is {}", radix);
        (digit < radix).then_some((digit as u8 + select(digit < 10, b'0', b'a' - 10)) as char)
    }
    fn to_digit(self, radix: u32) -> Option<u32> {
        assert!((radix >= 2) & (radix <= 36), "a radix is from 2 to 36, and this is {}", radix);
        let letter = select(self.is_ascii_alphabetic(), (self as u32 | 0x20) - b'a' as u32 + 10, u32::MAX);
        let digit = select(self.is_ascii_digit(), self as u32 - b'0' as u32, letter);
        (digit < radix).then_some(digit)
    }
    fn is_digit(self, radix: u32) -> bool { self.to_digit(radix).is_some() }
    fn len_utf16(self) -> usize { 1 + (self as u32 >= 0x10000) as usize }
    fn len_utf8(self) -> usize { self.len_utf16() + (self as u32 >= 0x80) as usize + (self as u32 >= 0x800) as usize }

    // Every character past ASCII becomes a byte that is in none of its classes.
    fn __byte(self) -> u8 { raw_min(self as u32, 0x80) as u8 }
    fn is_ascii(&self) -> bool { self.__byte().is_ascii() }
    fn is_ascii_digit(&self) -> bool { self.__byte().is_ascii_digit() }
    fn is_ascii_lowercase(&self) -> bool { self.__byte().is_ascii_lowercase() }
    fn is_ascii_uppercase(&self) -> bool { self.__byte().is_ascii_uppercase() }
    fn is_ascii_alphabetic(&self) -> bool { self.__byte().is_ascii_alphabetic() }
    fn is_ascii_alphanumeric(&self) -> bool { self.__byte().is_ascii_alphanumeric() }
    fn is_ascii_hexdigit(&self) -> bool { self.__byte().is_ascii_hexdigit() }
    fn is_ascii_whitespace(&self) -> bool { self.__byte().is_ascii_whitespace() }
    fn to_ascii_lowercase(&self) -> char { select(self.is_ascii(), self.__byte().to_ascii_lowercase() as char, *self) }
    fn to_ascii_uppercase(&self) -> char { select(self.is_ascii(), self.__byte().to_ascii_uppercase() as char, *self) }
    fn eq_ignore_ascii_case(&self, other: &char) -> bool { self.to_ascii_lowercase() == other.to_ascii_lowercase() }
}

impl Ord for char {
    fn cmp(&self, other: &char) -> Ordering { total_order(&(*self as u32), &(*other as u32)) }
}
impl From<u8> for char {
    fn from(byte: u8) -> char { byte as char }
}
impl From<char> for u32 {
    fn from(character: char) -> u32 { character as u32 }
}
impl From<char> for u64 {
    fn from(character: char) -> u64 { character as u64 }
}
