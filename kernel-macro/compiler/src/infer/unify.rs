//! Inference variables and their unification.

use crate::error::{Error, Result, refuse};
use crate::items::Program;
use crate::types::{Mutable, Ty};
use proc_macro2::Span;

const MAX_TYPE_PARTS: u32 = 4096;

/// What an unknown type is already known to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Any,
    Integer,
    Float,
}

/// Solves type equations, and the [obligations](super::traits::Obligation) that wait on them.
pub struct Solver<'p> {
    pub program: &'p Program,
    variables: Vec<(Class, Option<Ty>)>,
    /// Variables in the order they were bound, so that a trial can be undone.
    bound: Vec<u32>,
    pub(super) pending: Vec<(super::traits::Obligation, Span)>,
    /// The first trait that had no `impl` to learn from. It is the likely cause if a type stays unknown.
    pub(super) unmet: Option<Error>,
    pub(super) assumptions: Vec<super::bounds::Assumption>,
    /// While this is set, a [`Ty::Parameter`] is known only by its bounds, and equals no concrete type.
    pub(super) hides_parameters: bool,
    /// The code that is being solved for. What the library's signatures ask for is reported there.
    pub(super) location: Span,
    pub(super) expanded_aliases: u32,
}

impl<'p> Solver<'p> {
    pub fn new(program: &'p Program) -> Self {
        Self {
            program,
            variables: Vec::new(),
            bound: Vec::new(),
            pending: Vec::new(),
            unmet: None,
            assumptions: Vec::new(),
            hides_parameters: false,
            location: Span::call_site(),
            expanded_aliases: 0,
        }
    }

    pub fn fresh(&mut self) -> Ty {
        self.fresh_of(Class::Any)
    }

    pub fn fresh_list(&mut self, len: usize) -> Vec<Ty> {
        (0..len).map(|_| self.fresh()).collect()
    }

    pub fn fresh_of(&mut self, class: Class) -> Ty {
        self.variables.push((class, None));
        Ty::Variable(self.variables.len() as u32 - 1)
    }

    fn follow<'a>(&'a self, mut ty: &'a Ty) -> &'a Ty {
        while let Ty::Variable(id) = ty
            && let Some(value) = &self.variables[*id as usize].1
        {
            ty = value;
        }
        ty
    }

    /// The outermost layer of a type, as far as it is known.
    pub fn shallow(&self, ty: &Ty) -> Ty {
        match self.follow(ty) {
            Ty::Parameter(inner) => self.shallow(inner),
            other => other.clone(),
        }
    }

    pub fn deep(&self, ty: &Ty) -> Ty {
        let ty = self.shallow(ty);
        if ty.parts().is_empty() { ty } else { ty.map_parts(|part| self.deep(part)) }
    }

    /// As [`deep`](Self::deep), with [`Ty::Unknown`] for each part that cannot be written outside the function.
    pub fn with_holes(&self, ty: &Ty) -> Ty {
        let program = self.program;
        match self.follow(ty) {
            Ty::Parameter(_) | Ty::Abstract(..) | Ty::Function(_) | Ty::Never | Ty::Const(super::UNLIKELY_VALUE) => {
                Ty::Unknown
            }
            adt @ Ty::Adt(id, _) if program.is_in_block(*id) || adt.is_nameless(program) => Ty::Unknown,
            other => other.map_parts(|part| self.with_holes(part)),
        }
    }

    /// A type with a new variable for each [`Ty::Unknown`].
    pub fn with_variables(&mut self, ty: &Ty) -> Ty {
        if *ty == Ty::Unknown { self.fresh() } else { ty.map_parts(|part| self.with_variables(part)) }
    }

    /// The references that rustc can see a type to start with, outermost first.
    pub fn leading_references(&self, ty: &Ty) -> Vec<Mutable> {
        let (mut ty, mut references) = (ty, Vec::new());
        while let Ty::Ref(pointee, mutable) = self.follow(ty) {
            references.push(*mutable);
            ty = pointee;
        }
        references
    }

    pub fn is_parameter(&self, ty: &Ty) -> bool {
        matches!(self.follow(ty), Ty::Parameter(_))
    }

    /// Whether two types are the very same type parameter, and not merely two that stand for one type.
    pub fn are_one_parameter(&self, a: &Ty, b: &Ty) -> bool {
        matches!((self.follow(a), self.follow(b)), (Ty::Parameter(a), Ty::Parameter(b)) if std::rc::Rc::ptr_eq(a, b))
    }

    /// What kind of variable a type is. `None` if it is no longer a variable.
    pub fn class(&self, ty: &Ty) -> Option<Class> {
        match self.follow(ty) {
            Ty::Variable(id) => Some(self.variables[*id as usize].0),
            _ => None,
        }
    }

    pub fn is_open(&self, ty: &Ty) -> bool {
        self.class(ty) == Some(Class::Any)
    }

    pub fn is_known(&self, ty: &Ty) -> bool {
        !self.mentions(ty, &|part| matches!(part, Ty::Variable(_)))
    }

    pub fn mentions(&self, ty: &Ty, test: &impl Fn(&Ty) -> bool) -> bool {
        let ty = self.follow(ty);
        test(ty) || ty.parts().iter().any(|part| self.mentions(part, test))
    }

    /// Refuses a type that has grown too large to walk, as one does that doubles at each step.
    pub fn limit_size(&self, ty: &Ty, span: Span) -> Result<()> {
        let parts = std::cell::Cell::new(0);
        if self.mentions(ty, &|_| parts.replace(parts.get() + 1) >= MAX_TYPE_PARTS) {
            refuse!(
                span,
                "this type has more than {MAX_TYPE_PARTS} parts: use an array or a struct, or end the recursion"
            );
        }
        Ok(())
    }

    pub fn is_scalar(&self, ty: &Ty) -> bool {
        self.shallow(ty).is_primitive() || matches!(self.class(ty), Some(Class::Integer | Class::Float))
    }

    pub fn describe(&self, ty: &Ty) -> String {
        match self.class(ty) {
            Some(Class::Integer) => "{integer}".to_owned(),
            Some(Class::Float) => "{float}".to_owned(),
            _ => self.deep(ty).describe(self.program),
        }
    }

    pub fn unify(&mut self, expected: &Ty, found: &Ty, span: Span) -> Result<()> {
        if self.try_unify(expected, found) {
            return Ok(());
        }
        if [expected, found].iter().any(|ty| self.mentions(ty, &|part| *part == Ty::Unknown)) {
            return Err(Error::consequence(span));
        }
        Err(Error::invalid(span, format!("expected `{}`, found `{}`", self.describe(expected), self.describe(found))))
    }

    /// Makes two types equal if it can. On failure some variables may be bound already.
    pub fn try_unify(&mut self, a: &Ty, b: &Ty) -> bool {
        let (a, b) = (self.follow(a).clone(), self.follow(b).clone());
        match (&a, &b) {
            (Ty::Variable(x), Ty::Variable(y)) if x == y => true,
            // The newer variable points to the older where it can, so that a trial leaves the older ones alone.
            (Ty::Variable(x), Ty::Variable(y)) if x < y => self.bind(*y, &a) || self.bind(*x, &b),
            (Ty::Variable(x), Ty::Variable(y)) => self.bind(*x, &b) || self.bind(*y, &a),
            (Ty::Variable(id), other) | (other, Ty::Variable(id)) => self.bind(*id, other),
            (Ty::Parameter(x), Ty::Parameter(y)) if self.hides_parameters => self.deep(x) == self.deep(y),
            (Ty::Parameter(_), _) | (_, Ty::Parameter(_)) if self.hides_parameters => false,
            (Ty::Parameter(inner), other) | (other, Ty::Parameter(inner)) => self.try_unify(inner, other),
            (Ty::Unknown, _) | (_, Ty::Unknown) => false,
            (Ty::Adt(x, _), Ty::Adt(y, _)) | (Ty::Abstract(x, _), Ty::Abstract(y, _)) if x != y => false,
            (Ty::Ref(_, x), Ty::Ref(_, y)) if x != y => false,
            _ if a.parts().is_empty() => a == b,
            _ => {
                std::mem::discriminant(&a) == std::mem::discriminant(&b)
                    && a.parts().len() == b.parts().len()
                    && a.parts().iter().zip(b.parts()).all(|(x, y)| self.try_unify(x, y))
            }
        }
    }

    pub fn unify_all(&mut self, a: &[Ty], b: &[Ty]) -> bool {
        a.iter().zip(b).all(|(a, b)| self.try_unify(a, b))
    }

    fn bind(&mut self, id: u32, ty: &Ty) -> bool {
        let fits = match self.variables[id as usize].0 {
            Class::Any => !self.mentions(ty, &|part| *part == Ty::Variable(id)),
            Class::Integer => matches!(self.shallow(ty), Ty::Int(_)) || self.class(ty) == Some(Class::Integer),
            Class::Float => matches!(self.shallow(ty), Ty::F32 | Ty::F64) || self.class(ty) == Some(Class::Float),
        };
        if fits {
            self.variables[id as usize].1 = Some(ty.clone());
            self.bound.push(id);
        }
        fits
    }

    /// Counts bindings, to tell whether a round of solving got anywhere.
    pub fn progress(&self) -> usize {
        self.bound.len()
    }

    /// Runs `trial` and undoes it. Also says whether it bound a variable that existed before.
    pub fn try_out<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let (variables, bound) = (self.variables.len(), self.bound.len());
        let (pending, assumptions) = (std::mem::take(&mut self.pending), self.assumptions.len());
        let result = trial(self);
        self.assumptions.truncate(assumptions);
        let mut constrained = false;
        for id in self.bound.drain(bound..) {
            self.variables[id as usize].1 = None;
            constrained |= (id as usize) < variables;
        }
        self.variables.truncate(variables);
        self.pending = pending;
        (result, constrained)
    }

    /// Gives every variable of a class that is still unknown the same type.
    pub fn default_class(&mut self, class: Class, ty: &Ty) {
        for id in 0..self.variables.len() {
            if self.variables[id].0 == class && self.variables[id].1.is_none() {
                self.bind(id as u32, ty);
            }
        }
    }
}
