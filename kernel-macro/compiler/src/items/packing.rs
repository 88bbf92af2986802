//! syn's trees as bytes. `build.rs` parses the library and packs it, and a macro unpacks the entries that it needs,
//! which unoptimised is several times quicker than parsing them.
//!
//! Spans are dropped, and only the syntax that the library uses has a packed form.

use crate::lexing::lex;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Token, token};

pub trait Pack: Sized {
    #[allow(dead_code, reason = "only `build.rs` packs")]
    fn pack(&self, bytes: &mut Vec<u8>);
    /// Takes its bytes from the front.
    fn unpack(bytes: &mut &[u8]) -> Self;
}

/// A count, or the number of a variant.
impl Pack for usize {
    fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.extend(u16::try_from(*self).expect("no list or text in the library is that long").to_le_bytes());
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        let &[low, high, ref rest @ ..] = *bytes else { panic!("the packed library ends early") };
        *bytes = rest;
        low as usize | (high as usize) << 8
    }
}

fn pack_text(text: &impl ToString, bytes: &mut Vec<u8>) {
    let text = text.to_string();
    text.len().pack(bytes);
    bytes.extend(text.bytes());
}

fn unpack_text<'a>(bytes: &mut &'a [u8]) -> &'a str {
    let len = usize::unpack(bytes);
    let text;
    (text, *bytes) = bytes.split_at(len);
    str::from_utf8(text).expect("text was packed")
}

impl Pack for syn::Ident {
    fn pack(&self, bytes: &mut Vec<u8>) {
        pack_text(self, bytes);
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        Self::new(unpack_text(bytes), Span::call_site())
    }
}

impl Pack for syn::Lifetime {
    fn pack(&self, bytes: &mut Vec<u8>) {
        pack_text(self, bytes);
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        Self::new(unpack_text(bytes), Span::call_site())
    }
}

impl Pack for syn::Index {
    fn pack(&self, bytes: &mut Vec<u8>) {
        (self.index as usize).pack(bytes);
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        usize::unpack(bytes).into()
    }
}

impl Pack for syn::Lit {
    fn pack(&self, bytes: &mut Vec<u8>) {
        pack_text(&self.to_token_stream().to_string().replace("- ", "-"), bytes);
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        match unpack_text(bytes) {
            text @ ("true" | "false") => Self::Bool(syn::LitBool::new(text == "true", Span::call_site())),
            text => Self::new(text.parse().expect("a literal was packed")),
        }
    }
}

/// The arguments of a macro or an attribute.
impl Pack for TokenStream {
    fn pack(&self, bytes: &mut Vec<u8>) {
        pack_text(self, bytes);
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        lex(unpack_text(bytes))
    }
}

impl<T: Pack> Pack for Box<T> {
    fn pack(&self, bytes: &mut Vec<u8>) {
        T::pack(self, bytes);
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        Self::new(T::unpack(bytes))
    }
}

impl<A: Pack, B: Pack> Pack for (A, B) {
    fn pack(&self, bytes: &mut Vec<u8>) {
        self.0.pack(bytes);
        self.1.pack(bytes);
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        (A::unpack(bytes), B::unpack(bytes))
    }
}

impl<T: Pack> Pack for Option<T> {
    fn pack(&self, bytes: &mut Vec<u8>) {
        self.iter().len().pack(bytes);
        self.iter().for_each(|value| value.pack(bytes));
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        if usize::unpack(bytes) == 0 { None } else { Some(T::unpack(bytes)) }
    }
}

impl<T: Pack> Pack for Vec<T> {
    fn pack(&self, bytes: &mut Vec<u8>) {
        self.len().pack(bytes);
        self.iter().for_each(|element| element.pack(bytes));
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        let (mut left, mut list) = (usize::unpack(bytes), Self::new());
        while left > 0 {
            list.push(T::unpack(bytes));
            left -= 1;
        }
        list
    }
}

impl<T: Pack, P: Default> Pack for Punctuated<T, P> {
    fn pack(&self, bytes: &mut Vec<u8>) {
        (2 * self.len() + usize::from(self.trailing_punct())).pack(bytes);
        self.iter().for_each(|element| element.pack(bytes));
    }

    fn unpack(bytes: &mut &[u8]) -> Self {
        let (mut left, mut list) = (usize::unpack(bytes), Self::new());
        while left > 1 {
            list.push(T::unpack(bytes));
            left -= 2;
        }
        if left == 1 {
            list.push_punct(P::default());
        }
        list
    }
}

/// Types that have one value, spans apart.
macro_rules! units {
    ($($ty:ty),* $(,)?) => {$(
        impl Pack for $ty {
            fn pack(&self, _: &mut Vec<u8>) {}

            fn unpack(_: &mut &[u8]) -> Self {
                Self::default()
            }
        }
    )*};
}

/// The fields after a `;` are tokens, or are taken to be empty. `build.rs` checks that nothing is lost so.
macro_rules! structs {
    ($($name:ident { $($field:ident)* ; $($unit:ident)* })*) => {$(
        impl Pack for syn::$name {
            fn pack(&self, _bytes: &mut Vec<u8>) {
                $(self.$field.pack(_bytes);)*
            }

            fn unpack(_bytes: &mut &[u8]) -> Self {
                Self { $($field: Pack::unpack(_bytes),)* $($unit: Default::default(),)* }
            }
        }
    )*};
}

macro_rules! enums {
    ($($name:ident { $($variant:ident $(($($part:ident)*))?)* })*) => {$(
        const _: () = {
            #[derive(Clone, Copy)]
            enum Tag { $($variant),* }

            impl Pack for syn::$name {
                fn pack(&self, bytes: &mut Vec<u8>) {
                    match self {
                        $(Self::$variant $(($($part),*))? => {
                            (Tag::$variant as usize).pack(bytes);
                            $($($part.pack(bytes);)*)?
                        })*
                        #[allow(unreachable_patterns, reason = "some lists are whole")]
                        _ => panic!("the library has a kind of `{}` that `packing.rs` does not list", stringify!($name)),
                    }
                }

                fn unpack(bytes: &mut &[u8]) -> Self {
                    const TAGS: &[Tag] = &[$(Tag::$variant),*];
                    match TAGS[usize::unpack(bytes)] {
                        $(Tag::$variant => Self::$variant $(($(enums!(@part $part bytes)),*))?,)*
                    }
                }
            }
        };
    )*};
    (@part $part:ident $bytes:ident) => { Pack::unpack($bytes) };
}

units! {
    token::Paren, token::Brace, token::Bracket, Token![as], Token![const], Token![else], Token![for], Token![move],
    Token![mut], Token![ref], Token![unsafe], Token![,], Token![;], Token![:], Token![::], Token![->], Token![@],
    Token![?], Token![..], Token![..=], Token![=], Token![!], Token![+], Token![-], Token![*], Token![/], Token![%],
    Token![&&], Token![||], Token![^], Token![&], Token![|], Token![<<], Token![>>], Token![==], Token![<], Token![<=],
    Token![!=], Token![>=], Token![>], Token![+=], Token![-=], Token![*=], Token![/=], Token![%=], Token![^=],
    Token![&=], Token![|=], Token![<<=], Token![>>=],
}

structs! {
    ItemConst { vis ident generics ty expr; attrs modifiers const_token colon_token eq_token semi_token }
    ItemEnum { attrs vis ident generics variants; enum_token brace_token }
    ItemImpl { unsafety generics trait_ self_ty; attrs modifiers impl_token brace_token items }
    ItemStruct { attrs vis ident generics fields semi_token; struct_token }
    ItemTrait { vis unsafety ident generics colon_token supertraits; attrs modifiers trait_token brace_token items }
    ItemType { vis ident generics ty where_clause_placement; attrs modifiers type_token eq_token semi_token }
    TraitItemConst { ident generics ty default; attrs modifiers const_token colon_token semi_token }
    TraitItemType { ident generics colon_token bounds default; attrs modifiers type_token semi_token }
    Variant { attrs ident fields discriminant; }
    FieldsNamed { named; brace_token }
    FieldsUnnamed { unnamed; paren_token }
    Field { vis ident colon_token ty default; attrs modifiers }
    Attribute { style meta; pound_token bracket_token }
    MetaList { path delimiter tokens; }
    Signature { constness safety ident generics inputs output; asyncness abi fn_token paren_token variadic }
    Receiver { mutability kind; attrs self_token }
    Generics { lt_token params gt_token where_clause; }
    TypeParam { ident colon_token bounds default; attrs }
    ConstParam { ident ty default; attrs const_token colon_token }
    TraitBound { paren_token maybe path; lifetimes modifiers }
    WhereClause { predicates; where_token }
    PredicateType { bounded_ty bounds; attrs lifetimes colon_token }
    Path { leading_colon segments; }
    PathSegment { ident arguments; }
    AngleBracketedGenericArguments { colon2_token args; lt_token gt_token }
    AssocType { ident generics ty; eq_token }
    ParenthesizedGenericArguments { inputs output; paren_token }
    NamedArg { name ty; attrs }
    QSelf { ty position as_token; lt_token gt_token }
    TypeArray { elem len; attrs bracket_token semi_token }
    TypeImplTrait { bounds; attrs impl_token }
    TypeInfer { ; attrs underscore_token }
    TypeNever { ; attrs bang_token }
    TypePath { qself path; attrs }
    TypeReference { mutability elem; attrs and_token lifetime }
    TypeSlice { elem; attrs bracket_token }
    TypeTuple { elems; attrs paren_token }
    Block { stmts; brace_token }
    Local { pat init; attrs let_token modifiers semi_token }
    LocalInit { expr diverge; eq_token }
    StmtMacro { mac semi_token; attrs }
    Macro { path delimiter tokens; bang_token }
    ExprArray { elems; attrs bracket_token }
    ExprAssign { left right; attrs eq_token }
    ExprBinary { left op right; attrs }
    ExprBlock { block; attrs label }
    ExprBreak { expr; attrs break_token label }
    ExprCall { func args; attrs paren_token }
    ExprCast { expr ty; attrs as_token }
    ExprClosure { capture inputs output body; attrs lifetimes modifiers constness asyncness inputs_begin inputs_end }
    ExprContinue { ; attrs continue_token label }
    ExprField { base member; attrs dot_token }
    ExprForLoop { pat expr body; attrs label for_token in_token }
    ExprIf { cond then_branch else_branch; attrs if_token }
    ExprIndex { expr index; attrs bracket_token }
    ExprLet { pat expr; attrs let_token eq_token }
    ExprLit { lit; attrs }
    ExprLoop { body; attrs label loop_token }
    ExprMacro { mac; attrs }
    ExprMatch { expr arms; attrs match_token brace_token }
    ExprMethodCall { receiver method turbofish args; attrs dot_token paren_token }
    ExprParen { expr; attrs paren_token }
    ExprPath { qself path; attrs }
    ExprRange { start limits end; attrs }
    ExprReference { mutability expr; attrs and_token }
    ExprRepeat { expr len; attrs bracket_token semi_token }
    ExprReturn { expr; attrs return_token }
    ExprStruct { qself path fields dot2_token rest; attrs brace_token }
    ExprTry { expr; attrs question_token }
    ExprTuple { elems; attrs paren_token }
    ExprUnary { op expr; attrs }
    ExprUnsafe { block; attrs unsafe_token }
    ExprWhile { cond body; attrs label while_token }
    FieldValue { member colon_token expr; attrs }
    Arm { pat body comma; attrs fat_arrow_token }
    PatIdent { by_ref mutability ident subpat; attrs }
    PatGuard { pat guard; attrs if_token }
    PatOr { leading_vert cases; attrs }
    PatReference { mutability pat; attrs and_token }
    PatRest { ; attrs dot2_token }
    PatSlice { elems; attrs bracket_token }
    PatStruct { qself path fields rest; attrs brace_token }
    PatTuple { elems; attrs paren_token }
    PatTupleStruct { qself path elems; attrs paren_token }
    PatType { pat ty; attrs colon_token }
    PatWild { ; attrs underscore_token }
    FieldPat { member colon_token pat; attrs }
}

enums! {
    Item { Const(item) Enum(item) Impl(item) Struct(item) Trait(item) Type(item) }
    TraitItem { Const(member) Type(member) }
    Visibility { Inherited }
    WhereClausePlacement { Early Late }
    Fields { Named(fields) Unnamed(fields) Unit }
    AttrStyle { Outer }
    Meta { List(list) Path(path) }
    MacroDelimiter { Paren(token) }
    Safety { Unsafe(token) Default }
    FnArg { Receiver(input) Typed(input) }
    ReceiverKind { Value Reference(token lifetime mutability) }
    ReturnType { Default Type(token ty) }
    GenericParam { Type(parameter) Const(parameter) }
    TypeParamBound { Trait(bound) }
    WherePredicate { Type(predicate) }
    PathArguments { None AngleBracketed(list) Parenthesized(list) }
    GenericArgument { Type(ty) Const(value) AssocType(binding) }
    Type { Array(t) ImplTrait(t) Infer(t) Never(t) Path(t) Reference(t) Slice(t) Tuple(t) }
    Stmt { Local(local) Expr(expr token) Macro(call) }
    Expr {
        Array(e) Assign(e) Binary(e) Block(e) Break(e) Call(e) Cast(e) Closure(e) Continue(e) Field(e) ForLoop(e) If(e)
        Index(e) Let(e) Lit(e) Loop(e) Macro(e) Match(e) MethodCall(e) Paren(e) Path(e) Range(e) Reference(e) Repeat(e)
        Return(e) Struct(e) Try(e) Tuple(e) Unary(e) Unsafe(e) While(e)
    }
    Member { Named(name) Unnamed(index) }
    RangeLimits { HalfOpen(token) Closed(token) }
    UnOp { Deref(t) Not(t) Neg(t) }
    BinOp {
        Add(t) Sub(t) Mul(t) Div(t) Rem(t) And(t) Or(t) BitXor(t) BitAnd(t) BitOr(t) Shl(t) Shr(t) Eq(t) Lt(t) Le(t) Ne(t)
        Ge(t) Gt(t) AddAssign(t) SubAssign(t) MulAssign(t) DivAssign(t) RemAssign(t) BitXorAssign(t) BitAndAssign(t)
        BitOrAssign(t) ShlAssign(t) ShrAssign(t)
    }
    Pat {
        Guard(p) Ident(p) Lit(p) Or(p) Path(p) Range(p) Reference(p) Rest(p) Slice(p) Struct(p) Tuple(p) TupleStruct(p)
        Type(p) Wild(p)
    }
}
