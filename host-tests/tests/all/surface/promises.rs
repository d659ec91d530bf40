//! What the libraries promise of each item that they show, a line at a time. An addition changes no
//! other line, and neither does moving an item between private modules.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Fields, ImplItem, Item, ItemImpl, TraitItem};

use super::names::{Names, Path, heading, is_hidden, is_offered};

/// Derives add these, and they differ between versions of Rust.
const UNPROMISED_TRAITS: [&str; 2] = ["StructuralPartialEq", "TrivialClone"];

pub struct Promise {
    pub item: String,
    pub text: String,
    pub lacks_documentation: bool,
}

/// A line, and the attributes that should document it.
type Line<'a> = (TokenStream, Option<&'a [Attribute]>);

pub fn of(names: &Names, shown: &[(String, Path)]) -> Vec<Promise> {
    let mut promises = Vec::new();
    let mut promise = |item: &str, lines: Vec<Line>| {
        promises.extend(lines.into_iter().map(|(tokens, attributes)| Promise {
            item: item.into(),
            text: tidy(&tokens),
            lacks_documentation: attributes.is_some_and(|all| !has(all, "doc")),
        }));
    };
    for (public, definition) in shown {
        let mut item = names.definitions[definition].clone();
        Plain.visit_item_mut(&mut item);
        promise(public, declaration(&item));
    }
    for (module, block) in &names.implementations {
        // It belongs to the libraries' items that it names, and is shown only if they all are.
        let mut named = Named::default();
        named.visit_type_mut(&mut block.self_ty.clone());
        block.trait_.iter().for_each(|(path, _)| named.visit_path_mut(&mut path.clone()));
        let own = named.0.iter().filter_map(|path| names.resolve(module, path));
        let own: Option<Vec<_>> = own.map(|own| shown.iter().find(|it| it.1 == own)).collect();
        if let Some([(public, _), ..]) = own.as_deref() {
            let mut block = (*block).clone();
            Plain.visit_item_impl_mut(&mut block);
            promise(public, implementation(&block));
        }
    }
    promises
}

fn has(attributes: &[Attribute], name: &str) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident(name))
}

fn openness(attributes: &[Attribute]) -> Option<TokenStream> {
    has(attributes, "non_exhaustive").then(|| quote!(#[non_exhaustive]))
}

fn declaration(item: &Item) -> Vec<Line<'_>> {
    let (name, _, attributes) = heading(item).unwrap();
    let generic = |it: &syn::Generics| {
        let bounds = &it.where_clause;
        quote!(#name #it #bounds)
    };
    let mut parts = Vec::new();
    let head = match item {
        Item::Struct(it) => {
            for (field, member) in it.fields.iter().zip(it.fields.members()) {
                let of = &field.ty;
                parts.push(match is_offered(&field.vis, &field.attrs) {
                    true => (quote!(pub #member: #of), Some(&field.attrs[..])),
                    false => (quote!(private fields), None),
                });
            }
            let name = generic(&it.generics);
            quote!(struct #name)
        }
        Item::Enum(it) => {
            for variant in it.variants.iter().filter(|variant| !is_hidden(&variant.attrs)) {
                let (mark, name) = (openness(&variant.attrs), &variant.ident);
                let types = variant.fields.iter().map(|field| &field.ty);
                let tuple = matches!(variant.fields, Fields::Unnamed(_));
                let tuple = tuple.then(|| quote!((#(#types),*)));
                parts.push((quote!(#mark #name #tuple), Some(&variant.attrs)));
                for field in variant.fields.iter().filter(|field| !is_hidden(&field.attrs)) {
                    let (Some(member), of) = (&field.ident, &field.ty) else { continue };
                    parts.push((quote!(#name.#member: #of), Some(&field.attrs)));
                }
            }
            let name = generic(&it.generics);
            quote!(enum #name)
        }
        Item::Trait(it) => {
            for member in &it.items {
                let TraitItem::Fn(method) = member else { panic!("{name} has more than methods") };
                let (signature, body) = (&method.sig, method.default.as_ref().map(|_| quote!({})));
                // Whoever implements the trait must write a required method, hidden or not.
                if !is_hidden(&method.attrs) || body.is_none() {
                    parts.push((quote!(#signature #body), Some(&method.attrs)));
                }
            }
            let (safety, name) = (it.unsafety, generic(&it.generics));
            let (colon, supertraits) = (it.colon_token, &it.supertraits);
            quote!(#safety trait #name #colon #supertraits)
        }
        Item::Fn(it) => it.sig.to_token_stream(),
        Item::Const(syn::ItemConst { ty, expr, .. }) => quote!(const #name: #ty = #expr),
        Item::Type(syn::ItemType { generics, ty, .. }) => quote!(type #name #generics = #ty),
        _ => panic!("{name} is a kind of item that cannot be recorded yet"),
    };
    let mark = openness(attributes);
    parts.push((quote!(#mark pub #head), Some(attributes)));
    parts
}

fn implementation(block: &ItemImpl) -> Vec<Line<'_>> {
    let (generics, bounds, own) = (&block.generics, &block.generics.where_clause, &block.self_ty);
    if let Some((name, _)) = &block.trait_ {
        let is_promised = !UNPROMISED_TRAITS.iter().any(|unpromised| name.is_ident(unpromised));
        let line = (quote!(impl #generics #name for #own #bounds), None);
        return is_promised.then_some(line).into_iter().collect();
    }
    let members = block.items.iter().filter_map(|member| match member {
        ImplItem::Fn(syn::ImplItemFn { vis, attrs, sig, .. }) if is_offered(vis, attrs) => {
            Some((quote!(pub #sig), Some(&attrs[..])))
        }
        ImplItem::Const(syn::ImplItemConst { vis, attrs, ident, ty, .. }) => {
            is_offered(vis, attrs).then(|| (quote!(pub const #ident: #ty), Some(&attrs[..])))
        }
        _ => None,
    });
    let mut lines: Vec<_> = members.collect();
    if !lines.is_empty() {
        lines.push((quote!(impl #generics #own #bounds), None));
    }
    lines
}

/// Collects paths, outermost first.
#[derive(Default)]
struct Named(Vec<Path>);

impl VisitMut for Named {
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit_mut::visit_path_mut(self, path);
    }
}

/// Drops what a caller cannot notice: the modules in a path, and a parameter's `mut`.
struct Plain;

impl VisitMut for Plain {
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        let is_module =
            |it: &syn::PathSegment| it.ident.to_string().starts_with(char::is_lowercase);
        let modules = path.segments.iter().rev().skip(1).filter(|it| is_module(it)).count();
        path.segments = path.segments.iter().skip(modules).cloned().collect();
        path.leading_colon = None;
        visit_mut::visit_path_mut(self, path);
    }

    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
}

/// Tokens print with spaces between them all, and this takes out the ones that hinder reading.
fn tidy(tokens: &TokenStream) -> String {
    let mut text = tokens.to_string().replace("(mut ", "(").replace(", mut ", ", ");
    for spaced in ["& ", "# ", "* ", " . ", " ::", ":: ", " :", " <", "< ", " >", " ,", " ;"] {
        text = text.replace(spaced, spaced.trim());
    }
    let text = text.replace(" (", "(").replace(":(", ": (").replace("->(", "-> (");
    text.replace(",)", ")").trim_end_matches(',').into()
}
