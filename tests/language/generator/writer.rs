//! Writes a well-typed function by filling the holes of random rules. `rules.txt` explains their notation.

use crate::types::{Bindings, Type};
use fastrand::Rng;
use std::collections::BTreeMap;

/// One way to write something of a type.
pub struct Rule {
    result: Type,
    template: &'static str,
}

impl Rule {
    pub fn parse_all(text: &'static str) -> Vec<Self> {
        let rules = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(" = "));
        rules.map(|(result, template)| Self { result: Type::parse(result), template }).collect()
    }
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    mutable: bool,
}

/// What the code in a hole may use.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    /// Statements that leave a loop or the function.
    jumps: Vec<String>,
    depth: u32,
}

struct Writer<'a> {
    rules: &'a [Rule],
    rng: Rng,
    names: u32,
    /// How many more rules the current statement may use.
    fuel: u32,
    /// The variable in which one closure of the current iterator may note its calls.
    log: Option<String>,
}

/// The body of a `fn(mut a: u32, mut b: u32) -> u32` whose result depends on all of its variables.
pub fn program(rules: &[Rule], seed: u64) -> String {
    let mut writer = Writer { rules, rng: Rng::with_seed(seed), names: 0, fuel: 0, log: None };
    let parameters = ["a", "b"].map(|name| Variable { name: name.into(), ty: Type::new("u32", []), mutable: true });
    let mut scope = Scope { variables: parameters.into(), jumps: vec!["return a ^ b.rotate_left(9)".into()], depth: 0 };
    let mut body = String::new();
    for position in 0..5 {
        writer.fuel = if position < 2 { 3 } else { 7 };
        body += &if position < 2 { writer.declaration(&mut scope) } else { writer.statement(&mut scope) };
        body += "\n";
    }
    let mix = |total, variable: &Variable| format!("({total} * 31 + {}.bits())", variable.name);
    body + &scope.variables.iter().fold("1u32".to_owned(), mix) + "\n"
}

impl Writer<'_> {
    fn pick<T>(&mut self, mut choices: Vec<T>) -> Option<T> {
        (!choices.is_empty()).then(|| choices.swap_remove(self.rng.usize(..choices.len())))
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn declaration(&mut self, scope: &mut Scope) -> String {
        let ty = Type::random(&mut self.rng, 2);
        let value = self.fill(&ty, scope);
        // The parameters stay visible, because leaves and `return` use them.
        let shadowed = self.rng.usize(2..scope.variables.len() + 12);
        let name =
            if shadowed < scope.variables.len() { scope.variables.remove(shadowed).name } else { self.fresh_name() };
        let annotation = if self.rng.bool() { format!(": {ty}") } else { String::new() };
        scope.variables.push(Variable { name: name.clone(), ty, mutable: true });
        format!("let mut {name}{annotation} = {value};")
    }

    fn statement(&mut self, scope: &mut Scope) -> String {
        match self.rng.u32(..10) {
            0..2 => self.declaration(scope),
            2 if scope.depth > 0 && !scope.jumps.is_empty() => {
                let jump = self.pick(scope.jumps.clone()).unwrap();
                format!("if {} {{ {jump}; }}", self.fill(&Type::new("bool", []), scope))
            }
            2..6 if self.fuel > 0 => self.apply(&Type::new("Statement", []), scope, ""),
            _ => self.write(scope),
        }
    }

    fn write(&mut self, scope: &Scope) -> String {
        let places = self.places(scope, true);
        let (place, ty) = self.pick(places).unwrap();
        self.apply(&Type::new("Write", [ty]), scope, &place)
    }

    /// The variables, and the fields and elements inside them.
    fn places(&mut self, scope: &Scope, mutable: bool) -> Vec<(String, Type)> {
        let variables = scope.variables.iter().filter(|variable| variable.mutable || !mutable);
        let mut places: Vec<_> = variables.map(|variable| (variable.name.clone(), variable.ty.clone())).collect();
        let mut next = 0;
        while let Some((place, ty)) = places.get(next).cloned() {
            let index = ["[0]", "[2]", "[a as usize % 3]", "[(b >> 1) as usize % 3]"][self.rng.usize(..4)];
            let parts = match (ty.name.as_str(), &ty.arguments[..]) {
                ("Array", [element]) => vec![(index, element.clone())],
                ("Pair", [side]) => vec![(".0", side.clone()), (".1", side.clone())],
                ("Tuple", [first, second]) => vec![(".0", first.clone()), (".1", second.clone())],
                ("Point", _) => vec![(".x", Type::new("i32", [])), (".y", Type::new("u8", []))],
                _ => Vec::new(),
            };
            places.extend(parts.into_iter().map(|(path, ty)| (format!("{place}{path}"), ty)));
            next += 1;
        }
        places
    }

    /// An expression that needs no parentheses around it.
    fn fill(&mut self, ty: &Type, scope: &Scope) -> String {
        let stop = self.fuel == 0 || self.rng.u32(..6) < scope.depth;
        if stop && ty.is_value() { self.leaf(ty, scope) } else { format!("({})", self.apply(ty, scope, "")) }
    }

    /// An expression with no effects.
    fn leaf(&mut self, ty: &Type, scope: &Scope) -> String {
        let (same, others): (Vec<_>, Vec<_>) = self.places(scope, false).into_iter().partition(|place| place.1 == *ty);
        if !same.is_empty() && self.rng.u32(..5) > 0 {
            return self.pick(same).unwrap().0;
        }
        let integers = others.into_iter().filter(|(_, ty)| ty.is_integer()).map(|(place, _)| place);
        let source = self.pick(integers.chain(["a".into(), "b".into()]).collect()).unwrap();
        let parts: Vec<_> = ty.arguments.iter().map(|part| self.leaf(part, scope)).collect();
        let test = format!("{source} & {} == 0", 1 << self.rng.u32(..3));
        match ty.name.as_str() {
            "bool" => format!("({test})"),
            "f32" => format!("({source} as i8 as f32 * 0.25)"),
            "Point" => format!("(Point {{ x: {source} as i32, y: b as u8 }})"),
            "Shape" => format!("(if {test} {{ Shape::Line(a as i16, b > 7) }} else {{ Shape::Empty }})"),
            "Option" => format!("({test}).then_some({})", parts[0]),
            "Result" => format!("(if {test} {{ Ok({}) }} else {{ Err({}) }})", parts[0], parts[1]),
            "Tuple" => format!("({}, {})", parts[0], parts[1]),
            "Pair" => format!("Pair({}, {})", parts[0], self.leaf(&ty.arguments[0], scope)),
            "Array" => {
                let [second, third] = [(); 2].map(|()| self.leaf(&ty.arguments[0], scope));
                format!("[{}, {second}, {third}]", parts[0])
            }
            _ if self.rng.u32(..3) == 0 => self.literal(ty),
            "u64" | "i64" if self.rng.bool() => format!("(wide({source} as u32) as {ty})"),
            _ => format!("({source} as {ty})"),
        }
    }

    fn literal(&mut self, ty: &Type) -> String {
        match self.rng.u32(..8) {
            0 => format!("{ty}::MAX"),
            1 => format!("{ty}::MIN"),
            2 if ty.name.starts_with('i') => format!("(-{}{ty})", self.rng.u32(1..9)),
            3 => format!("{}{ty}", self.rng.u32(..128)),
            _ => format!("{}{ty}", self.rng.u32(..5)),
        }
    }

    /// A random rule for `ty`, with its holes filled.
    fn apply(&mut self, ty: &Type, scope: &Scope, place: &str) -> String {
        // What knows its length and has two ends will do for any iterator.
        let exact = Type::new("Exact", ty.arguments.clone());
        let ty = if ty.name == "Iter" && (self.fuel == 0 || self.rng.bool()) { &exact } else { ty };
        // Half of the time, prefer the rules for this type to the many for all types.
        let specific = self.rng.bool();
        let usable = |rule: &&Rule| {
            let nests = ["@{Iter", "@{Exact", "@{do"].iter().any(|hole| rule.template.contains(hole));
            (self.fuel > 0 || !nests)
                && (self.log.is_some() || !rule.template.contains("$log"))
                && !(specific && rule.result.name == "T")
                && rule.result.matches(ty, &mut Bindings::new())
        };
        let rule = self.pick(self.rules.iter().filter(usable).collect()).unwrap();
        self.fuel = self.fuel.saturating_sub(1);
        let mut expansion = Expansion { types: Bindings::new(), names: BTreeMap::from([("place", place.to_owned())]) };
        rule.result.matches(ty, &mut expansion.types);
        // How often `zip` calls the closures of the longer side is up to the standard library.
        if let Some(log) = self.log.take_if(|_| rule.template.contains("$log") || rule.template.contains("zip(")) {
            expansion.names.insert("log", log);
        }
        self.expand(rule.template, &mut expansion, scope)
    }

    fn expand(&mut self, mut template: &'static str, expansion: &mut Expansion, scope: &Scope) -> String {
        let mut text = String::new();
        while let Some(start) = template.find(['$', '@']) {
            text += &template[..start];
            let rest = &template[start + 1..];
            if template[start..].starts_with('$') {
                let end = rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len());
                text += &self.substitute(&rest[..end], expansion);
                template = &rest[end..];
            } else if let Some((hole, after)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
                text += &self.hole(hole, expansion, scope);
                template = after;
            } else {
                text += "@";
                template = rest;
            }
        }
        text + template
    }

    fn substitute(&mut self, name: &'static str, expansion: &mut Expansion) -> String {
        if name.starts_with(char::is_uppercase) {
            return Type::new(name, []).instantiate(&mut expansion.types, &mut self.rng).to_string();
        }
        expansion.names.entry(name).or_insert_with(|| self.fresh_name()).clone()
    }

    fn hole(&mut self, hole: &'static str, expansion: &mut Expansion, outer: &Scope) -> String {
        let mut parts = hole.split("; ");
        let head = parts.next().unwrap();
        let mut scope = Scope { depth: outer.depth + 1, ..outer.clone() };
        let mut log = None;
        for part in parts {
            if let Some((name, ty)) = part.split_once(": ") {
                let ty = Type::parse(ty).instantiate(&mut expansion.types, &mut self.rng);
                scope.variables.push(Variable { name: self.substitute(name, expansion), ty, mutable: false });
            } else if let Some(label) = part.strip_prefix('\'') {
                let label = self.substitute(label, expansion);
                scope.jumps.extend([format!("break '{label}"), format!("continue '{label}")]);
            } else if part == "closure" {
                scope.jumps.clear();
            } else {
                log = Some(self.substitute(part, expansion));
            }
        }
        let (mode, ty) = head.split_once(' ').filter(|(mode, _)| !mode.contains('<')).unwrap_or(("", head));
        let ty = Type::parse(ty).instantiate(&mut expansion.types, &mut self.rng);
        // The log passes from an adaptor to its source, and to nothing else.
        let outer_log = if ty.name == "Iter" || ty.name == "Exact" { None } else { self.log.take() };
        self.log = log.or(self.log.take());
        let text = match (mode, head) {
            (_, "do") => format!("{{ {} {} }}", self.statement(&mut scope), self.write(&scope)),
            ("leaf", _) => self.leaf(&ty, &scope),
            ("literal", _) => self.literal(&ty),
            _ => self.fill(&ty, &scope),
        };
        self.log = outer_log;
        text
    }
}

/// What the `$` names of one use of a rule stand for.
struct Expansion {
    types: Bindings,
    names: BTreeMap<&'static str, String>,
}
