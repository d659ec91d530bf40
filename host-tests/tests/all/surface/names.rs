//! What each name in the libraries stands for, and the paths by which the manual knows them.

use std::collections::BTreeMap;

use quote::ToTokens;
use syn::{Attribute, Ident, Item, ItemImpl, UseTree, Visibility};

/// From the crate's name down.
pub type Path = Vec<String>;

#[derive(Default)]
pub struct Names<'a> {
    pub definitions: BTreeMap<Path, &'a Item>,
    /// Each with its module.
    pub implementations: Vec<(Path, &'a ItemImpl)>,
    /// The path that a `use` gives for a name. That of a glob has `*` and a number as its name.
    imports: BTreeMap<Path, Path>,
    /// What is `pub` and not hidden.
    offered: Vec<Path>,
}

pub fn is_hidden(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|it| it.meta.to_token_stream().to_string() == "doc (hidden)")
}

pub fn is_offered(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && !is_hidden(attributes)
}

pub fn heading(item: &Item) -> Option<(&Ident, &Visibility, &[Attribute])> {
    Some(match item {
        Item::Const(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Enum(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Fn(it) => (&it.sig.ident, &it.vis, &it.attrs),
        Item::Mod(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Static(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Struct(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Trait(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Type(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Union(it) => (&it.ident, &it.vis, &it.attrs),
        _ => return None,
    })
}

fn within(module: &[String], name: impl ToString) -> Path {
    [module, &[name.to_string()]].concat()
}

impl<'a> Names<'a> {
    pub fn read(&mut self, module: &[String], items: &'a [Item]) {
        for item in items {
            if let Some((name, visibility, attributes)) = heading(item) {
                // A function may have the name of a module, which paths need to go through.
                let definition = self.definitions.entry(within(module, name)).or_insert(item);
                if let Item::Mod(_) = item {
                    *definition = item;
                }
                if is_offered(visibility, attributes) {
                    self.offered.push(within(module, name));
                }
            }
            match item {
                Item::Impl(it) if !is_hidden(&it.attrs) => {
                    self.implementations.push((module.into(), it));
                }
                Item::Mod(it) => {
                    self.read(&within(module, &it.ident), &it.content.as_ref().unwrap().1);
                }
                Item::Use(it) => self.import(module, &[], &it.tree, is_offered(&it.vis, &it.attrs)),
                _ => {}
            }
        }
    }

    fn import(&mut self, module: &[String], from: &[String], tree: &UseTree, is_offered: bool) {
        let (name, source) = match tree {
            UseTree::Path(it) => {
                return self.import(module, &within(from, &it.ident), &it.tree, is_offered);
            }
            UseTree::Group(it) => {
                return it.items.iter().for_each(|it| self.import(module, from, it, is_offered));
            }
            UseTree::Name(it) if it.ident == "self" => (from[from.len() - 1].clone(), from.into()),
            UseTree::Name(it) => (it.ident.to_string(), within(from, &it.ident)),
            UseTree::Rename(it) => (it.rename.to_string(), within(from, &it.ident)),
            UseTree::Glob(_) => (format!("*{}", self.imports.len()), from.into()),
        };
        self.offered.extend(is_offered.then(|| within(module, &name)));
        self.imports.insert(within(module, name), source);
    }

    /// Where that is defined which `path` means in `module`, if it is in the libraries.
    pub fn resolve(&self, module: &[String], path: &[String]) -> Option<Path> {
        self.follow(module, path, &[])
    }

    /// Globs may lead in a circle, so this skips the imports that are already `open`.
    fn follow(&self, module: &[String], path: &[String], open: &[&Path]) -> Option<Path> {
        path.iter().try_fold(module.to_vec(), |at, name| match name.as_str() {
            "self" => Some(at),
            "super" => Some(at[..at.len() - 1].into()),
            "crate" => Some(at[..1].into()),
            _ if super::CRATES.contains(&name.as_str()) => Some(vec![name.clone()]),
            _ if self.definitions.contains_key(&within(&at, name)) => Some(within(&at, name)),
            _ => {
                let named = self.imports.get_key_value(&within(&at, name));
                let globs = self.imports.range(within(&at, '*')..within(&at, '+'));
                let mut imports = named.into_iter().chain(globs.filter(|_| named.is_none()));
                imports.find_map(|(import, source)| {
                    let source = if named.is_some() { source } else { &within(source, name) };
                    let is_new = !open.contains(&import);
                    is_new.then(|| self.follow(&at, source, &[open, &[import]].concat()))?
                })
            }
        })
    }

    /// The public path and the definition of each item that `module` shows, when known as `prefix`.
    pub fn shown(&self, module: &[String], prefix: &str) -> Vec<(String, Path)> {
        let mut shown = Vec::new();
        for offer in self.offered.iter().filter(|offer| offer[..offer.len() - 1] == *module) {
            let public = format!("{prefix}::{}", offer[module.len()]);
            let definition = self.resolve(module, &offer[module.len()..]);
            let definition = definition.unwrap_or_else(|| panic!("cannot follow {public}"));
            match self.definitions[&definition] {
                Item::Mod(_) => shown.extend(self.shown(&definition, &public)),
                item if is_hidden(heading(item).unwrap().2) => {}
                _ => shown.push((public, definition)),
            }
        }
        shown
    }
}
