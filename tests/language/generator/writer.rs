//! Writes a well-typed program by filling the holes of random rules. `rules.txt` explains their notation.

use super::types::{Bindings, Type};
use fastrand::Rng;
use std::collections::BTreeMap;

/// One way to write something of a type.
struct Rule {
    result: Type,
    template: &'static str,
}

/// The items of a module, and rules that use them.
struct Module {
    items: &'static str,
    uses: Vec<Rule>,
}

/// All that programs are made from.
pub struct Grammar {
    rules: Vec<Rule>,
    modules: Vec<Module>,
}

/// A function of two `u32`, whose result depends on all of its variables, and the modules that it uses.
pub struct Program {
    /// The name and the items of each module.
    pub modules: Vec<(String, String)>,
    /// The body of a `fn(mut a: u32, mut b: u32) -> u32`.
    pub body: String,
}

fn parse_rules(text: &'static str) -> Vec<Rule> {
    let rules = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(" = "));
    rules.map(|(result, template)| Rule { result: Type::parse(result), template }).collect()
}

impl Grammar {
    pub fn new() -> Self {
        let modules = include_str!("modules.txt").split("\n\n").filter_map(|block| block.split_once("\n---\n"));
        let modules = modules.map(|(items, uses)| Module { items, uses: parse_rules(uses) }).collect();
        Self { rules: parse_rules(include_str!("rules.txt")), modules }
    }

    pub fn program(&self, seed: u64) -> Program {
        let mut writer = Writer { rules: &self.rules, rng: Rng::with_seed(seed), names: 0, fuel: 0, logs: Vec::new() };
        let mut scope = Scope { jumps: vec!["return a ^ b.rotate_left(9)".into()], ..Scope::of_function() };
        let (mut modules, mut lines) = (Vec::new(), Vec::new());
        for _ in 0..2 {
            writer.fuel = 3;
            lines.push(writer.declaration(&mut scope));
        }
        // The modules differ, because device code refuses a method that two traits have for one type.
        for module in writer.rng.choose_multiple(&self.modules, 2) {
            let mut shared = Expansion::default();
            writer.fuel = 3;
            let items = writer.expand(module.items, &mut shared, &Scope::of_function());
            modules.push((writer.substitute("m", &mut shared), items));
            writer.fuel = 4;
            lines.push(writer.use_of(module, shared, &mut scope));
            writer.fuel = 7;
            lines.push(writer.statement(&mut scope));
        }
        let mix = |total, variable: &Variable| format!("({total} * 31 + {}.bits())", variable.name);
        lines.push(scope.variables.iter().fold("1u32".to_owned(), mix));
        Program { modules, body: lines.join("\n") }
    }
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    mutable: bool,
}

/// What the code in a hole may use.
#[derive(Clone)]
struct Scope {
    variables: Vec<Variable>,
    /// Statements that leave a loop or the function.
    jumps: Vec<String>,
    depth: u32,
}

impl Scope {
    fn of_function() -> Self {
        let parameters = ["a", "b"].map(|name| Variable { name: name.into(), ty: Type::new("u32", []), mutable: true });
        Self { variables: parameters.into(), jumps: Vec::new(), depth: 0 }
    }
}

struct Writer<'a> {
    rules: &'a [Rule],
    rng: Rng,
    names: u32,
    /// How many more rules the current statement may use.
    fuel: u32,
    /// Variables, in each of which one part of the current iterator may note its calls.
    logs: Vec<String>,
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

    /// Declares a variable whose value comes from one of a module's rules.
    fn use_of(&mut self, module: &Module, mut shared: Expansion, scope: &mut Scope) -> String {
        let rule = &module.uses[self.rng.usize(..module.uses.len())];
        let ty = rule.result.instantiate(&mut shared.types, &mut self.rng);
        let value = self.expand(rule.template, &mut shared, scope);
        let name = self.fresh_name();
        scope.variables.push(Variable { name: name.clone(), ty: ty.clone(), mutable: true });
        // The variable may be overwritten or shadowed, so its value goes into `b` at once.
        format!("let mut {name}: {ty} = {value}; b ^= {name}.bits();")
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
            "f32" | "f64" => match self.rng.u32(..8) {
                0 => format!("(real({source} as u32) as {ty})"),
                1 => format!(
                    "({}{ty})",
                    ["0.0", "-0.0", "1.0", "2.0", "-1.0", "0.1", "3.0", "1e20"][self.rng.usize(..8)]
                ),
                2 => format!("({source} as {ty})"),
                3 => format!("({source} as i8 as {ty} * 0.25)"),
                _ => format!("(({source} as u32 * 0x9e37_79b9) as i32 as {ty} * 3e-9)"),
            },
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
            "u64" | "i64" | "usize" | "isize" if self.rng.bool() => format!("(wide({source} as u32) as {ty})"),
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
            let nests = ["@{Iter", "@{Exact", "@{Const", "@{do"].iter().any(|hole| rule.template.contains(hole));
            let lacks_log = self.logs.is_empty() && rule.template.contains("$log");
            let is_ruled_out = (self.fuel == 0 && nests) || lacks_log || (specific && rule.result.name == "T");
            !is_ruled_out && rule.result.matches(ty, &mut Bindings::new())
        };
        let mut rules: Vec<_> = self.rules.iter().filter(usable).collect();
        if rules.iter().any(|rule| rule.template.contains("$log")) && self.rng.u32(..3) == 0 {
            rules.retain(|rule| rule.template.contains("$log"));
        }
        let rule = self.pick(rules).unwrap();
        self.fuel = self.fuel.saturating_sub(1);
        let (names, is_iterator) = ([("place", place.to_owned())].into(), matches!(ty.name.as_str(), "Iter" | "Exact"));
        let mut expansion = Expansion { types: Bindings::new(), names, is_iterator };
        rule.result.matches(ty, &mut expansion.types);
        if let Some(log) = self.logs.pop_if(|_| rule.template.contains("$log")) {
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
            } else if let Some((choices, after)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(")@")) {
                let choice = self.pick(choices.split('~').collect()).unwrap();
                text += &self.expand(choice.trim(), expansion, scope);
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
        if hole == "key" {
            return format!("{}u32", self.rng.u16(..));
        }
        let mut parts = hole.split("; ");
        let head = parts.next().unwrap();
        let mut scope = Scope { depth: outer.depth + 1, ..outer.clone() };
        let mut logs = Vec::new();
        for part in parts {
            if let Some((name, ty)) = part.split_once(": ") {
                let ty = Type::parse(ty).instantiate(&mut expansion.types, &mut self.rng);
                scope.variables.push(Variable { name: self.substitute(name, expansion), ty, mutable: false });
            } else if let Some(label) = part.strip_prefix('\'') {
                let label = self.substitute(label, expansion);
                scope.jumps.extend([format!("break '{label}"), format!("continue '{label}")]);
            } else if part == "closure" {
                scope.jumps.clear();
            } else if part == "fn" {
                scope = Scope { depth: scope.depth, ..Scope::of_function() };
            } else {
                logs.push(self.substitute(part, expansion));
            }
        }
        let (mode, ty) = head.split_once(' ').filter(|(mode, _)| !mode.contains('<')).unwrap_or(("", head));
        let ty = Type::parse(ty).instantiate(&mut expansion.types, &mut self.rng);
        // Logs pass from an adaptor to its sources, and to nothing else.
        let is_source = logs.is_empty() && matches!(ty.name.as_str(), "Iter" | "Exact") && expansion.is_iterator;
        let outer_logs = (!is_source).then(|| std::mem::replace(&mut self.logs, logs));
        let text = match (mode, head) {
            (_, "do") => format!("{{ {} {} }}", self.statement(&mut scope), self.write(&scope)),
            ("leaf", _) => self.leaf(&ty, &scope),
            ("literal", _) => self.literal(&ty),
            _ => self.fill(&ty, &scope),
        };
        if let Some(outer_logs) = outer_logs {
            self.logs = outer_logs;
        }
        text
    }
}

/// What the `$` names of one use of a rule stand for.
#[derive(Default)]
struct Expansion {
    is_iterator: bool,
    types: Bindings,
    names: BTreeMap<&'static str, String>,
}
