//! The types of generated programs, and patterns of them.

use fastrand::Rng;
use std::collections::BTreeMap;
use std::fmt;

/// A name and its arguments, as `rules.txt` writes it. A name of one capital letter is a variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub name: String,
    pub arguments: Vec<Type>,
}

/// What each variable of a rule stands for.
pub type Bindings = BTreeMap<String, Type>;

const INTEGERS: &[&str] = &["u32", "i32", "u32", "i32", "u8", "i8", "u16", "i16", "u64", "i64", "usize", "isize"];
/// The first six have no arguments.
const OTHERS: [&str; 14] = [
    "bool", "f32", "f32", "f64", "Point", "Shape", "Option", "Option", "Array", "Array", "Array", "Tuple", "Result",
    "Pair",
];

impl Type {
    pub fn new(name: &str, arguments: impl Into<Vec<Type>>) -> Self {
        Self { name: name.to_owned(), arguments: arguments.into() }
    }

    pub fn parse(text: &str) -> Self {
        let Some((name, inside)) = text.trim().split_once('<') else { return Self::new(text.trim(), []) };
        let mut depth = 0;
        let arguments = inside[..inside.len() - 1].split(|c| {
            depth += i32::from(c == '<') - i32::from(c == '>');
            c == ',' && depth == 0
        });
        Self::new(name, arguments.map(Self::parse).collect::<Vec<_>>())
    }

    /// A type of value, nested at most `depth` deep.
    pub fn random(rng: &mut Rng, depth: u32) -> Self {
        let name = match rng.usize(..if depth == 0 { 16 } else { 24 }) {
            0..10 => INTEGERS[rng.usize(..INTEGERS.len())],
            n => OTHERS[n - 10],
        };
        let arguments = match name {
            "Tuple" | "Result" => 2,
            "Option" | "Array" | "Pair" => 1,
            _ => 0,
        };
        Self::new(name, (0..arguments).map(|_| Self::random(rng, depth - 1)).collect::<Vec<_>>())
    }

    pub fn is_integer(&self) -> bool {
        INTEGERS.contains(&self.name.as_str())
    }

    /// Whether it is the type of a value, and not that of an iterator, a constant expression or a statement.
    pub fn is_value(&self) -> bool {
        !matches!(self.name.as_str(), "Iter" | "Exact" | "Const" | "Statement" | "Write")
    }

    fn suits(&self, variable: &str) -> bool {
        match variable {
            "I" | "J" => self.is_integer(),
            "S" => self.is_integer() && self.name.starts_with('i'),
            "N" => self.is_integer() && self.name.starts_with('u'),
            "F" => matches!(self.name.as_str(), "f32" | "f64"),
            _ => self.is_value(),
        }
    }

    /// Whether this pattern can stand for `ty`.
    pub fn matches(&self, ty: &Self, bindings: &mut Bindings) -> bool {
        if self.name.len() == 1 {
            return ty.suits(&self.name) && bindings.entry(self.name.clone()).or_insert_with(|| ty.clone()) == ty;
        }
        self.name == ty.name && self.arguments.iter().zip(&ty.arguments).all(|(part, ty)| part.matches(ty, bindings))
    }

    /// This pattern with a type for each variable, chosen at random if it has none yet.
    pub fn instantiate(&self, bindings: &mut Bindings, rng: &mut Rng) -> Self {
        if self.name.len() > 1 {
            let arguments = self.arguments.iter().map(|part| part.instantiate(bindings, rng));
            return Self::new(&self.name, arguments.collect::<Vec<_>>());
        }
        let mut candidates = std::iter::repeat_with(|| Self::random(rng, 1));
        bindings.entry(self.name.clone()).or_insert_with(|| candidates.find(|ty| ty.suits(&self.name)).unwrap()).clone()
    }
}

/// As Rust writes it.
impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name.as_str(), &self.arguments[..]) {
            ("Array", [element]) => write!(formatter, "[{element}; 3]"),
            ("Tuple", [first, second]) => write!(formatter, "({first}, {second})"),
            (name, [first, second]) => write!(formatter, "{name}<{first}, {second}>"),
            (name, [only]) => write!(formatter, "{name}<{only}>"),
            (name, _) => formatter.write_str(name),
        }
    }
}
