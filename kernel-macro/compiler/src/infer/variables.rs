//! Finds the variable or the label that a name means, under hygiene and past the items that hide it.

use super::Inference;
use crate::choices::Namesakes;
use crate::items::{Namespace, Resolved, Segment};
use crate::syntax::{hygiene, name_of};
use crate::typed::LocalId;
use crate::types::Ty;
use proc_macro2::Span;

impl Inference<'_> {
    /// The variable that a lone name means, or `None` if it means an item.
    pub fn find_local(&mut self, ident: &syn::Ident, is_called: bool) -> Option<LocalId> {
        let (name, mut namesakes, mut outer) = (name_of(ident), Vec::new(), self.visible.as_slice());
        // A plain loop, because unoptimised adaptors are slow and every use of a variable comes this way.
        while let [rest @ .., id] = outer {
            let candidate = &self.locals[*id].name;
            if candidate.len() == name.len() && *candidate == name {
                if self.in_library() || name == "self" {
                    return Some(*id);
                }
                namesakes.push(*id);
            }
            outer = rest;
        }
        let mut found = *namesakes.first()?;
        // Asking for a token's hygiene is slow. A lone variable can only be confused with a function, since rustc lets
        // no variable take the name of another kind of item.
        if namesakes.len() > 1 || is_called || self.may_be_function(found) {
            let declarations: Vec<_> = namesakes.iter().map(|&id| self.locals[id].span).collect();
            let (program, scope) = (self.program, self.env.scope);
            let is_item = || {
                let resolved = program.resolve(scope, &[Segment::new(ident)], Namespace::Value);
                matches!(resolved, Resolved::Item(..) | Resolved::Library { .. })
            };
            found = namesakes[self.pick_by_hygiene(ident.span(), &declarations, is_item)?];
        }
        let (inner, outer) = (self.env.scope, self.local_scopes[found]);
        let is_hidden = inner != outer
            && self.program.hides_variable(inner, outer, &Segment::new(ident), is_called || self.is_function(found));
        (!is_hidden).then_some(found)
    }

    fn is_function(&self, local: LocalId) -> bool {
        matches!(self.solver.as_callable(self.solver.peel(&self.types[self.locals[local].ty].0)), Ty::Function(_))
    }

    fn may_be_function(&self, local: LocalId) -> bool {
        self.solver.is_open(&self.types[self.locals[local].ty].0) || self.is_function(local)
    }

    /// The position of the declaration that a use means, among some of its name that are listed innermost first.
    /// If none is from the use's own expansion, it means the first, unless `has_other_meaning`.
    pub fn pick_by_hygiene(
        &mut self,
        used: Span,
        declarations: &[Span],
        has_other_meaning: impl FnOnce() -> bool,
    ) -> Option<usize> {
        let own = hygiene(used);
        let position = declarations.iter().position(|&declared| hygiene(declared) == own);
        if position.is_none() && !has_other_meaning() {
            self.choices.namesakes.push(Namesakes { used, declared: declarations[0], are_one: true });
            return Some(0);
        }
        let passed_over = &declarations[..position.unwrap_or(declarations.len())];
        self.choices.namesakes.extend(passed_over.iter().map(|&declared| Namesakes { used, declared, are_one: false }));
        position
    }
}
