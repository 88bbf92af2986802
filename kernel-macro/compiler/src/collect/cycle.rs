//! Joins device modules that name each other, so that neither waits for the other's macros.
//!
//! The source files suggest which modules form a cycle. A link within one is left out of the chain, and a guard confirms
//! which item it names. Then each member goes through these stages in its inner module:
//!
//! | Stage | Given | Does |
//! |---|---|---|
//! | `enter` | Its chain's input | Parks that, as `parked` |
//! | `join` | The inputs of the members that it reaches | Checks its own unit with theirs in sight, and parks it as `checked` |
//! | `leave` | Their checked units | Defines its items' macros |
//!
//! ```text
//! member = ( "key" [ ("path" "peer's key" peer "name")* ] input )     `peer` is an alias of the peer's inner module
//! ```

use super::bundle::{contents, malformed, parts, text};
use super::parking;
use crate::error::{Error, Result};
use crate::items::Segment;
use crate::lints::allow_everything;
use crate::source::Module;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote};

/// The most modules in one cycle. Each takes some levels of rustc's `recursion_limit`, and reads all the others.
const MAX_MEMBERS: usize = 24;

/// A link to an item of another member, or of the unit itself.
pub struct Peer {
    pub written: Vec<Segment>,
    /// The path of the item's module from this one.
    pub module: Vec<Segment>,
    pub name: syn::Ident,
    key: String,
}

/// The place of a unit in a cycle.
pub struct Membership {
    key: String,
    pub peers: Vec<Peer>,
    /// The traits that it imports. They cannot be looked for later, since that would wait for a peer's macro.
    pub traits: Vec<Vec<Segment>>,
    module: Module,
    members: Vec<Module>,
}

fn key(module: &Module) -> String {
    let (path, block) = module.key();
    format!("{}#{block}", path.to_string_lossy().replace(['\\', '"'], "/"))
}

impl Membership {
    /// `None` unless the module is in a cycle, or one of these paths leads out of it and back in.
    pub fn of(module: &Module, outside: &[Vec<Segment>], span: Span) -> Result<Option<Self>> {
        let members = module.cycle();
        if members.len() > MAX_MEMBERS {
            let message =
                format!("more than {MAX_MEMBERS} device modules name each other here: merge some, or break the cycle");
            return Err(Error::new(span, message));
        }
        let is_cyclic = !members.is_empty();
        let mut this =
            Self { key: key(module), peers: Vec::new(), traits: Vec::new(), module: module.clone(), members };
        if !is_cyclic && outside.iter().all(|path| this.peer(path).is_none()) {
            return Ok(None);
        }
        this.traits = module.imported_traits().iter().filter_map(|path| Segment::path(path, span)).collect();
        Ok(Some(this))
    }

    fn peer(&self, written: &[Segment]) -> Option<Peer> {
        let names: Vec<_> = written.iter().map(|segment| &segment.name).collect();
        let target = self
            .module
            .resolve(&names)
            .filter(|target| target.module == self.module || self.members.contains(&target.module))?;
        let span = written[written.len() - 1].span;
        let module = Segment::path(&self.module.path_to(&target.module)?, span)?;
        let name = Segment::path(&[target.name], span)?.pop()?.ident?;
        Some(Peer { written: written.to_vec(), module, name, key: key(&target.module) })
    }

    /// The most levels of rustc's `recursion_limit` that the stages take.
    pub fn depth(&self) -> usize {
        3 * self.members.len().max(1)
    }

    /// Takes the links within the cycle out of `outside`.
    pub fn take_peers(&mut self, outside: &mut Vec<Vec<Segment>>) {
        outside.retain(|path| self.peer(path).map(|peer| self.peers.push(peer)).is_none());
    }

    /// The items of the inner module that lead to the peers', and what to put before the chain's input.
    pub fn entrance(&self) -> (TokenStream, TokenStream) {
        let (mut aliases, mut links, key) = (TokenStream::new(), TokenStream::new(), &self.key);
        let named = self.peers.iter().map(|Peer { written, module, name, key }| {
            (Segment::join(written), module.clone(), crate::syntax::name_of(name), key.clone())
        });
        // A module that is fetched for its `impl`s is linked by no path and to no item.
        let children = self.module.children_with_impls().into_iter().filter(|child| self.members.contains(child));
        let unnamed = children.filter_map(|child| {
            let module = Segment::path(&self.module.path_to(&child)?, Span::call_site())?;
            Some((String::new(), module, String::new(), self::key(&child)))
        });
        for (i, (path, module, name, key)) in named.chain(unnamed).enumerate() {
            let alias = format_ident!("peer_{i}");
            let (module, allow) = (
                module.iter().filter(|segment| segment.name != "self").map(|segment| &segment.ident),
                allow_everything(),
            );
            aliases.extend(quote!(#allow pub(crate) use super::#(#module::)* __device_module as #alias;));
            links.extend(quote!(#path #key #alias #name));
        }
        (aliases, quote!(enter #key [#links]))
    }
}

struct Member {
    /// The path of its inner module from ours, with `::` after it.
    route: TokenStream,
    key: String,
    peers: Vec<[TokenTree; 4]>,
    /// The parts of its unit, as the chain started with them.
    own: Vec<TokenTree>,
    bundles: Vec<TokenTree>,
}

/// The stage `enter`.
pub fn enter(member: &TokenStream, core: &syn::Path) -> TokenStream {
    let link = parking::link("parked", &quote!((#member)));
    let call = parking::resume([quote!(self::parked)].into_iter(), "join", &quote!([{ self:: }]), core);
    quote!(#link #call)
}

pub enum Joined {
    /// More members must be fetched first, by this call.
    Fetch(TokenStream),
    /// The input for the last link of a chain, as if the peers had macros, and the routes to the other members.
    Whole(TokenStream, Vec<TokenStream>),
}

/// The stage `join`. Its input is the routes to some members, and then those members, our own first.
pub fn join(input: TokenStream, core: &syn::Path) -> Result<Joined> {
    let trees: Vec<_> = input.into_iter().collect();
    let (routes, fetched) = trees.split_first().ok_or_else(malformed)?;
    let member = |(route, tree): (&TokenTree, &TokenTree)| match &parts(tree)[..] {
        [key, peers, own, bundles @ ..] if parts(own).len() == 4 => Ok(Member {
            route: contents(route),
            key: text(key),
            peers: parts(peers).as_chunks().0.to_vec(),
            own: parts(own),
            bundles: bundles.to_vec(),
        }),
        _ => Err(malformed()),
    };
    let members = parts(routes).iter().zip(fetched).map(member).collect::<Result<Vec<_>>>()?;
    let (mut keys, mut missing): (Vec<_>, _) = (members.iter().map(|member| member.key.clone()).collect(), Vec::new());
    for Member { route, peers, .. } in &members {
        for [_, key, alias, _] in peers {
            if !keys.contains(&text(key)) {
                keys.push(text(key));
                missing.push(quote!(#route #alias::));
            }
        }
    }
    if !missing.is_empty() {
        let (known, links) = (contents(routes), missing.iter().map(|route| quote!(#route parked)));
        return Ok(Joined::Fetch(parking::resume(
            links,
            "join",
            &quote!([#known #({ #missing })*] #(#fetched)*),
            core,
        )));
    }

    let id_of = |key: &TokenTree| members.iter().find(|member| member.key == text(key)).map(|member| &member.own[0]);
    let (first, others) = members.split_first().ok_or_else(malformed)?;
    let mut units = TokenStream::new();
    for Member { peers, own, bundles, .. } in others {
        let (id, items, mut links) = (&own[0], &own[2], TokenStream::new());
        for (path, bundle) in parts(&own[3]).iter().zip(bundles).map(|(path, bundle)| (path, parts(bundle))) {
            links.extend(bundle.first_chunk().map_or_else(|| quote!(#path 0 ""), |[id, name]| quote!(#path #id #name)));
            units.extend(bundle.into_iter().skip(2));
        }
        for [path, key, _, name] in peers {
            let id = id_of(key);
            links.extend(quote!(#path #id #name));
        }
        units.extend(quote!((#id false #items [#links])));
    }
    // One bundle can carry the units for all.
    let (mut units, paths) = (Some(units), first.peers.iter().map(|[path, ..]| path));
    let peers = first.peers.iter().map(|[_, key, _, name]| {
        let (id, units) = (id_of(key), units.take());
        quote!({ #id #name #units })
    });
    let (head, known, bundles) = (&first.own[..3], contents(&first.own[3]), &first.bundles);
    let input = quote!({ #(#head)* [#known #(#paths)*] } #(#bundles)* #(#peers)*);
    Ok(Joined::Whole(input, others.iter().map(|member| member.route.clone()).collect()))
}

/// Parks a member's checked unit, and calls the stage `leave` with `export` and the other members' units.
pub fn leave(unit: &TokenStream, export: &TokenStream, routes: &[TokenStream], core: &syn::Path) -> TokenStream {
    let link = parking::link("checked", unit);
    let call = parking::resume(routes.iter().map(|route| quote!(#route checked)), "leave", export, core);
    quote!(#link #call)
}

/// The routes that the stage `member` starts with. That stage goes on from `join`, once it has fetched its packs.
pub fn routes(list: Option<TokenTree>) -> Vec<TokenStream> {
    list.iter().flat_map(parts).map(|route| contents(&route)).collect()
}
